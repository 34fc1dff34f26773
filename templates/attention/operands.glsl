// The arguments of the attention kernels, and the rows of their tensors, in chunks of CHUNK elements.
// A forward pass with no mask and no dropout just fits the push constants.

#include "common/prelude.glsl"
#include "common/arguments.glsl"
#include "common/chunk.glsl"
#define STRIDE_SETS 1
#include "common/strides.glsl"

#define TENSOR(name) Address name; Index name##_strides[3]

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  // A 32-bit argument follows each tensor, and fills the gap before the next address.
  TENSOR(q);
  uint q_len;
  TENSOR(k);
  uint kv_len;
  TENSOR(v);
  uint heads;
#if ROLE == FOR_OUTPUT || ROLE == FOR_STATISTICS
  TENSOR(o);
#elif ROLE == FOR_DQ
  TENSOR(dq);
#else
  TENSOR(dk);
#endif
  float scale;
  uint first_group, batch;
#if SPLIT > 1
  Address partials, counters;
#endif
#if SPLITS_KEYS
  Address partials;
  uint splits, split_length;
#endif
#if ROLE == FOR_OUTPUT || ROLE == FOR_STATISTICS
  Address lse;
#endif
#if ROLE != FOR_OUTPUT
  Address statistics;
  TENSOR(grad_o);
#endif
#if ROLE == FOR_DK_DV
  TENSOR(dv);
#endif
#if HAS_MASK
  Address mask;
  Index mask_strides[4];
#endif
#if HAS_GRAD_LSE && ROLE == FOR_STATISTICS
  Address grad_lse;
#endif
#if HAS_BLOCK_MASK && ROLE != FOR_STATISTICS
  Address block_kinds, tours;
#endif
#if IS_FLEX && ROLE != FOR_STATISTICS
  MOD_ARGUMENTS
#endif
#if DROPOUT
  uint query_salt, key_salt, drop_below;
  float keep_scale;
#endif
} END_ARGUMENTS;

const uint kSize = BYTES_OF(DTYPE);

// The rows of one head.
struct Rows {
  Address first;
  Index stride;
  uint count;
#if SPLITS_KEYS
  uint members;  // a constant: the heads whose rows alternate
  Index member_stride;
#endif
};

#define FIRST_ROW(name, batch, head) element_at(args.name, Index(batch) * args.name##_strides[0] + Index(head) * args.name##_strides[1], kSize)

// With SPLITS_KEYS, the held rows are those of a whole group of heads: each query with all of the group's members.
// `head` is then the group's first, and FIND_QUERY turns it and a row into a head and a query.
#if SPLITS_KEYS
#define ROWS_OF(name, batch, head, count) Rows(FIRST_ROW(name, batch, head), args.name##_strides[2], count, 1, 0)
#define QUERY_ROWS (args.q_len * GROUP)
#define QUERY_ROWS_OF(name, batch, head) Rows(FIRST_ROW(name, batch, head), args.name##_strides[2], QUERY_ROWS, GROUP, args.name##_strides[1])
#define FIND_QUERY(head, row) head += row % GROUP, row /= GROUP

Address locate(Rows rows, uint row, uint chunk) {
  return element_at(rows.first, Index(row / rows.members) * rows.stride + Index(row % rows.members) * rows.member_stride + Index(chunk * CHUNK), kSize);
}
#else
#define ROWS_OF(name, batch, head, count) Rows(FIRST_ROW(name, batch, head), args.name##_strides[2], count)
#define QUERY_ROWS args.q_len
#define QUERY_ROWS_OF(name, batch, head) ROWS_OF(name, batch, head, QUERY_ROWS)
#define FIND_QUERY(head, row)

Address locate(Rows rows, uint row, uint chunk) {
  return element_at(rows.first, Index(row) * rows.stride + Index(chunk * CHUNK), kSize);
}
#endif

// Past the end of a row it gives other elements, for `trim` to remove. That comes later, so that nothing waits for the load.
uvec4 fetch(Rows rows, uint row, uint chunk, const uint size) {
  const uint inside = size == WIDTH ? chunk : min(chunk, (size - 1) / CHUNK);
  return load_chunk(locate(rows, min(row, rows.count - 1), inside), CHUNK, DTYPE, ALIGN);
}

uvec4 trim(uvec4 bits, uint chunk, const uint size) {
  return size == WIDTH ? bits : mask_chunk(bits, int(size - chunk * CHUNK), DTYPE);
}

// Elements 4 * part to 4 * part + 3 of a chunk.
vec4 widen(uvec4 bits, const uint part) {
  if (DTYPE == F32) return uintBitsToFloat(bits);
  return vec4(decode_pair(bits[2 * part], DTYPE), decode_pair(bits[2 * part + 1], DTYPE));
}

// Drops what lies outside the rows.
void store(Rows rows, uint row, uint chunk, const uint size, uvec4 bits) {
  if (row >= rows.count || chunk * CHUNK >= size) return;
  const Address at = locate(rows, row, chunk);
  if (size % CHUNK == 0) {
    store_bytes(at, bits, CHUNK * kSize, ALIGN);
  } else {
    [[unroll]] for (uint i = 0; i < CHUNK; ++i) {
      if (chunk * CHUNK + i < size) store_bits(at, i, bits[i * kSize / 4] >> i * kSize % 4 * 8, DTYPE);
    }
  }
}

// A query's place in the logsumexp and the statistics.
uint query_index(uint batch, uint head, uint query) { return (batch * args.heads + head) * args.q_len + query; }

// A query's logsumexp and delta, and with CORRECTS_ROWS the correction of its weights; see backward.glsl.
#if CORRECTS_ROWS
#define Statistics vec4
#else
#define Statistics vec2
#endif
const uint kStatisticsBytes = STATISTICS_BYTES;

#if SPLITS_KEYS
// What one split of the keys leaves of a row: PARTIAL_QUADS quads of sums, then the reference of its weights and their total.
Address partial_at(uint batch, uint head, uint row, uint split, uint quad) {
  return advance(args.partials, ((query_index(batch, head, 0) + row) * args.splits + split) * (PARTIAL_QUADS + 1) + quad, 16);
}
#endif
