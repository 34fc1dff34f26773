// The second pass of a GEMM with split-K.

#include "common/prelude.glsl"
#include "common/chunk.glsl"

layout(push_constant) uniform Arguments {
  Address partials, result, bias;
  Address stride_result;
  uint m, n, ld_partials, ld_result, splits, quads, first_group;
  float alpha, beta;
} args;

#define BYTES BYTES_OF(DTYPE)
#include "gemm/dense_result.glsl"
#include "gemm/sum_splits.glsl"
