// Where the results of a GEMM go.

#define RESULT_DTYPE (PARTIAL == 1 ? DTYPE_SUM : DTYPE_C)

bool is_result(uint slab, uint row, uint column) { return row < args.m && column < args.n; }

Address locate_result(uint slab, uint row, uint column) {
  const Address matrix = advance_far(args.result, slab, args.stride_result);
  return advance(advance(matrix, row, args.ld_result * BYTES_OF(RESULT_DTYPE)), column, BYTES_OF(RESULT_DTYPE));
}

uint bias_index(uint slab, uint line) { return line; }
float scale(float sum) { return sum * args.alpha; }

#include "gemm/epilogue.glsl"
