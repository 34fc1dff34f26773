// From sums to stored results: scale, add C and the bias, activate, round. Partial sums are stored as they are.
// dense_result.glsl shows what comes before it.

#include "common/activation.glsl"
#include "common/results.glsl"

// The element must lie inside C.
float finish(float sum, Address at, uint slab, uint row, uint column) {
#if !PARTIAL
  sum = scale(sum);
#if READS_C
  sum = fma(args.beta, load_element(at, 0, DTYPE_C), sum);
#endif
#if BIAS != NO_BIAS
  sum += load_element(args.bias, bias_index(slab, BIAS == PER_COLUMN ? column : row), DTYPE_C);
#endif
  sum = activate(sum);
#endif
  return sum;
}

void store_finished(Address at, float result) { put_results(args.result, at, vec4(result, 0, 0, 0), vec4(0), 1, RESULT_DTYPE); }

void store_result(uint slab, uint row, uint column, float sum) {
  if (!is_result(slab, row, column)) return;
  const Address at = locate_result(slab, row, column);
  store_finished(at, finish(sum, at, slab, row, column));
}

// Stores STORE_WIDTH neighbours in a row, from a column that is a multiple of it. The manifest picks a width that
// divides n, so they are all inside C or all outside.
void store_results(uint slab, uint row, uint column, vec4 low, vec4 high) {
  if (!is_result(slab, row, column)) return;
  const Address at = locate_result(slab, row, column);
  [[unroll]] for (uint i = 0; i < min(STORE_WIDTH, 4); ++i) low[i] = finish(low[i], advance(at, i, BYTES_OF(DTYPE_C)), slab, row, column + i);
#if STORE_WIDTH == 8
  [[unroll]] for (uint i = 0; i < 4; ++i) high[i] = finish(high[i], advance(at, i + 4, BYTES_OF(DTYPE_C)), slab, row, column + i + 4);
#endif
  put_results(args.result, at, low, high, STORE_WIDTH, RESULT_DTYPE);
}

#if STORE_WIDTH <= 4
void store_quad(uint slab, uint row, uint column, vec4 sums) {
  [[unroll]] for (uint i = 0; i < 4; i += STORE_WIDTH) {
    store_results(slab, row, column + i, vec4(sums[i], sums[(i + 1) % 4], sums.zw), vec4(0));
  }
}
#endif
