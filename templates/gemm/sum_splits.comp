// The second pass of a GEMM with split-K.

#include "common/prelude.glsl"
#include "common/arguments.glsl"
#include "common/chunk.glsl"

BEGIN_ARGUMENTS {
  Address partials, result, bias;
  Address stride_result;
  uint m, n, ld_partials, ld_result, splits, quads, first_group;
  float alpha, beta;
  FUSION_ARGUMENTS
} END_ARGUMENTS;

#include "gemm/dense_result.glsl"
#include "gemm/sum_splits.glsl"
