// From sums to stored results: scale, add C and the bias, activate, round. Partial sums are stored as they are.
// BIAS is 0 for none, 1 along the columns and 2 along the rows.

#include "common/activation.glsl"

#define RESULT_DTYPE (PARTIAL == 1 ? F32 : DTYPE)

Address locate_result(uint slab, uint row, uint column) {
  const Address matrix = advance_far(args.result, slab, args.stride_result);
  return advance(advance(matrix, row, args.ld_result * BYTES_OF(RESULT_DTYPE)), column, BYTES_OF(RESULT_DTYPE));
}

// The element must lie inside C.
float finish(float sum, Address at, uint row, uint column) {
#if !PARTIAL
  sum *= args.alpha;
#if READS_C
  sum = fma(args.beta, load_element(at, 0, DTYPE), sum);
#endif
#if BIAS
  sum += load_element(args.bias, BIAS == 1 ? column : row, DTYPE);
#endif
  sum = activate(sum);
#endif
  return sum;
}

// Stores `count` neighbours in a row, from a column that is a multiple of `count`. Those outside C are dropped.
void store_results(uint slab, uint row, uint column, vec4 low, vec4 high, const uint count) {
  if (row >= args.m || column >= args.n) return;
  const uint valid = args.n - column;
  const Address at = locate_result(slab, row, column);
  [[unroll]] for (uint i = 0; i < 8; ++i) {
    if (i >= count) continue;
    const uint inside = min(i, valid - 1);
    const float result = finish(i < 4 ? low[i % 4] : high[i % 4], advance(at, inside, BYTES), row, column + inside);
    if (i < 4) low[i % 4] = result;
    else high[i % 4] = result;
  }
  store_edge_chunk(at, make_chunk(low, high, RESULT_DTYPE), int(valid), count, RESULT_DTYPE, ALIGN_RESULT);
}

void store_result(uint slab, uint row, uint column, float sum) { store_results(slab, row, column, vec4(sum), vec4(0), 1); }
