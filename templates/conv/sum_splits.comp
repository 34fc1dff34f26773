// The second pass of an implicit product with split-K.

#include "conv/geometry.glsl"

BEGIN_ARGUMENTS {
  Address partials, result, bias;
  uint m, n, ld_partials, splits, quads, first_group;
  GEOMETRY
  FUSION_ARGUMENTS
} END_ARGUMENTS;

#define BYTES BYTES_OF(DTYPE)
#include "conv/images.glsl"
#include "conv/result.glsl"
#include "gemm/sum_splits.glsl"
