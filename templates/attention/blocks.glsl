// What the tiled and the matrix kernels share. A workgroup holds BM rows in registers, and blocks of BN rows of the
// other side stream past them through shared memory, in STEPS steps each.
//
//   ROLE        holds              streams            sums
//   FOR_OUTPUT  Q                  K, V               O
//   FOR_DQ      Q, grad_output     K, V               dQ
//   FOR_DK_DV   K, V               Q, grad_output     dK, dV
//
// Of each pair, the first has rows of HEAD_DIM and the second of VALUE_DIM. Both are padded with zeros to WIDTH.
// With SPLITS_KEYS, the roles that hold queries stream only one split of the keys, and merge.comp joins their sums.

#define SIZE_OF_ROWS(which) ((which) == 0 ? HEAD_DIM : VALUE_DIM)
#define FOR_EACH(name, count) [[unroll]] for (uint name = 0; name < (count); ++name)
#define FOR_EACH_ELEMENT(e) [[unroll]] for (int e = 0; e < scores[0][0][0].length(); ++e)

const bool kHoldsKeys = ROLE == FOR_DK_DV;
const uint kProducts = ROLE == FOR_OUTPUT ? 1 : 2, kSums = kHoldsKeys ? 2 : 1;
const uint kStep = BN / STEPS;

shared uvec4 blocks[BLOCK_CHUNKS];
#if ROLE == FOR_DK_DV
shared Statistics staged_statistics[STAGES * BN];
#endif

uint block_at(uint stage, const uint which, uint row, uint chunk) { return ((2 * stage + which) * BN + row) * PITCH + chunk; }

// The JOINED neighbouring chunks of a row that become one chunk of a block.
#define Joined uvec4[JOINED]

Joined fetch_joined(Rows rows, uint row, uint chunk, const uint size) {
  Joined bits;
  FOR_EACH(i, JOINED) bits[i] = fetch(rows, row, JOINED * chunk + i, size);
  return bits;
}

Joined trim_joined(Joined bits, uint chunk, const uint size) {
  FOR_EACH(i, JOINED) bits[i] = trim(bits[i], JOINED * chunk + i, size);
  return bits;
}

struct Step {
  uint stage, row;  // where it is in shared memory
  uint first;       // the query or the key in that row
  uint head;        // of the queries
  bool may_be_edge;  // a constant: whether some of its scores may be out of sight
};

uint batch, held_head, first_held, slice;

uint held_count() { return kHoldsKeys ? args.kv_len : QUERY_ROWS; }

// Most block masks are causal, but their config was tuned without one. They take the band that causal problems choose.
#define BAND_HEADS (HAS_BLOCK_MASK == 1 ? 128 : BAND)

#if SPLITS_KEYS
uint split;

// The tiles that read the same keys are neighbours.
void find_work() {
  const uint id = args.first_group + gl_WorkGroupID.x, tiles = CEIL_DIV(held_count(), BM), kv_heads = args.heads / GROUP;
  const uint part = id / SLICES / tiles, head = part / args.splits;
  batch = head / kv_heads;
  held_head = head % kv_heads * GROUP;
  split = part % args.splits;
  first_held = id / SLICES % tiles * BM;
  slice = id % SLICES;
}

void store_partial(uint row, uint quad, vec4 values) {
  if (row < held_count()) Store16(partial_at(batch, held_head, row, split, quad)).at[0] = floatBitsToUint(values);
}
#else
// Within a band of heads, the tiles with the most work under a causal mask start first.
void find_work() {
  const uint id = args.first_group + gl_WorkGroupID.x;
  const uint heads = kHoldsKeys ? args.heads / GROUP : args.heads, tiles = CEIL_DIV(held_count(), BM);
  const uint unit = id / SLICES, band_start = unit / tiles / BAND_HEADS * BAND_HEADS;
  const uint band_size = min(args.batch * heads - band_start, BAND_HEADS), within = unit - band_start * tiles;
  const uint head = band_start + within % band_size, tile = within / band_size;
  batch = head / heads;
  held_head = head % heads;
  first_held = (kHoldsKeys ? tile : tiles - 1 - tile) * BM;
  slice = id % SLICES;
}
#endif
