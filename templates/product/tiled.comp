// A register-tiled product of any dtypes and strides. With DOTS, an element is a word of four bytes along K, and a
// multiplication is their dot product.
//
//   workgroup   BM x BN results, from blocks that shared memory holds as one row for each of BK values of k
//   thread      TM x TN sums, in pieces of VECTOR that interleave with those of the other threads

#include "product/tile.glsl"

#if VECTOR == 2
#define Vector Real2
#else
#define Vector Real4
#endif

#if DOTS
#define DOT_PRODUCT(opcode) spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = opcode)
DOT_PRODUCT(4450) int signed_dot(int a, int b, spirv_literal int packing);
DOT_PRODUCT(4451) uint unsigned_dot(uint a, uint b, spirv_literal int packing);
Real multiply_add(Real a, Real b, Real sum) { return sum + (DTYPE == I8 ? signed_dot(a, b, 0) : int(unsigned_dot(uint(a), uint(b), 0))); }
#elif REAL == F32 || REAL == F64
#define multiply_add fma
#else
Real multiply_add(Real a, Real b, Real sum) { return a * b + sum; }
#endif

// Padding spreads the transposing writes over the banks.
const int kPitchLeft = BM / VECTOR + 1, kPitchRight = BN / VECTOR + 1, kStartRight = BK * kPitchLeft, kStage = kStartRight + BK * kPitchRight;
shared Vector blocks[STAGES * kStage];

const int kLoadsLeft = CEIL_DIV(BM * BK, THREADS), kLoadsRight = CEIL_DIV(BN * BK, THREADS);
Real fetched_left[kLoadsLeft], fetched_right[kLoadsRight], sums[TM][TN];

// The line and the k of a thread's load. Neighbouring threads take neighbours in memory.
ivec2 place_of(const bool is_left, const uint load) {
  const uint lines = is_left ? BM : BN, element = (gl_LocalInvocationID.x + load * THREADS) % (lines * BK);
  const bool is_along_k = DOTS == 1 || (is_left ? LEFT_ALONG_K : RIGHT_ALONG_K) == 1;
  return is_along_k ? ivec2(element / BK, element % BK) : ivec2(element % lines, element / lines);
}

// Lines past the edge repeat the last; their results are never stored.
Real fetch(const bool is_left, Lines lines, Tile tile, Index first_k, const int load) {
  const ivec2 place = place_of(is_left, load);
  if (first_k + place.y >= tile.k_count) return Real(0);
  const Index line = min((is_left ? tile.row : tile.column) + place.x, lines.count - 1), k = tile.k_begin + first_k + place.y;
#if DOTS
  return int(Load4(element_at(lines.first, line * lines.pitch + 4 * k, 1)).at[0]);
#else
  const Index offset = line * lines.pitch + k * lines.step;
  return is_left ? READ(LEFT, lines.first, offset) : READ(RIGHT, lines.first, offset);
#endif
}

void fetch_blocks(Lines left, Lines right, Tile tile, Index first_k) {
  [[unroll]] for (int i = 0; i < kLoadsLeft; ++i) fetched_left[i] = fetch(true, left, tile, first_k, i);
  [[unroll]] for (int i = 0; i < kLoadsRight; ++i) fetched_right[i] = fetch(false, right, tile, first_k, i);
}

void stage(const bool is_left, int start, const int load, Real value) {
  const uvec2 place = uvec2(place_of(is_left, load));
  const bool exists = (is_left ? BM : BN) * BK >= THREADS || THREAD < (is_left ? BM : BN) * BK;
  if (exists) blocks[start + place.y * (is_left ? kPitchLeft : kPitchRight) + place.x / VECTOR][place.x % VECTOR] = value;
}

void multiply(int start, ivec2 own) {
  [[unroll]] for (int k = 0; k < BK; ++k) {
    Vector a[TM / VECTOR], b[TN / VECTOR];
    [[unroll]] for (int i = 0; i < TM / VECTOR; ++i) a[i] = blocks[start + k * kPitchLeft + own.x + i * (BM / TM)];
    [[unroll]] for (int j = 0; j < TN / VECTOR; ++j) b[j] = blocks[start + kStartRight + k * kPitchRight + own.y + j * (BN / TN)];
    [[unroll]] for (int i = 0; i < TM; ++i) {
      [[unroll]] for (int j = 0; j < TN; ++j) sums[i][j] = multiply_add(a[i / VECTOR][i % VECTOR], b[j / VECTOR][j % VECTOR], sums[i][j]);
    }
  }
}

void main() {
  const Tile tile = find_tile();
  const Lines left = lines_of(true, tile.matrix, PACKS_LEFT == 1, 4 * args.extent), right = lines_of(false, tile.matrix, PACKS_RIGHT == 1, 4 * args.extent);
  // Four neighbours are two rows by two columns, so that each read of shared memory serves two of them.
  const ivec2 own = ivec2(gl_LocalInvocationID.x / (2 * BN / TN) * 2 + gl_LocalInvocationID.x % 2, gl_LocalInvocationID.x / 2 % (BN / TN));
  [[unroll]] for (int i = 0; i < TM * TN; ++i) sums[i / TN][i % TN] = Real(0);

  // The next blocks travel to registers while the current ones are multiplied.
  int start = 0;
  fetch_blocks(left, right, tile, 0);
  [[dont_unroll]] for (Index first_k = 0; first_k < tile.k_count; first_k += BK) {
    [[unroll]] for (int i = 0; i < kLoadsLeft; ++i) stage(true, start, i, fetched_left[i]);
    [[unroll]] for (int i = 0; i < kLoadsRight; ++i) stage(false, start + kStartRight, i, fetched_right[i]);
    fetch_blocks(left, right, tile, first_k + BK);
    barrier();
    multiply(start, own);
    if (STAGES == 1) barrier();
    start = (STAGES - 1) * kStage - start;
  }

  [[unroll]] for (int i = 0; i < TM; ++i) {
    const Index row = tile.row + (own.x + i / VECTOR * (BM / TM)) * VECTOR + i % VECTOR;
    [[unroll]] for (int j = 0; j < TN; ++j) put_sum(tile, row, tile.column + (own.y + j / VECTOR * (BN / TN)) * VECTOR + j % VECTOR, sums[i][j]);
  }
}
