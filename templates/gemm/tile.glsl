// The arguments of every product kernel, and the BM x BN tile of C that a workgroup owns.
// With split-K, `result` holds f32 partial sums: one slab for each split of each matrix.

#include "common/prelude.glsl"
#include "common/arguments.glsl"
#include "common/chunk.glsl"

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  Address a, b, result, bias;
#ifdef MORE_ADDRESSES
  Address MORE_ADDRESSES;
#endif
  Address stride_a, stride_b, stride_result;  // bytes
  uint m, n, k, lda, ldb, ld_result;          // elements
  uint splits, split_length, band_height, first_group;
  float alpha, beta;
  FUSION_ARGUMENTS
} END_ARGUMENTS;

#include "gemm/find_tile.glsl"
#include "gemm/operand.glsl"

Operand operand_a(Tile tile) {
  const Address matrix = advance_far(args.a, tile.matrix, args.stride_a);
  return make_operand(matrix, DTYPE, args.lda, TRANS_A == 0, tile.row, args.m, tile.k_begin);
}

Operand operand_b(Tile tile) {
  const Address matrix = advance_far(args.b, tile.matrix, args.stride_b);
  return make_operand(matrix, DTYPE_B, args.ldb, TRANS_B == 1, tile.column, args.n, tile.k_begin);
}
