// The second pass of a sliced product with split-K.

#include "conv/sliced_geometry.glsl"

BEGIN_ARGUMENTS {
  Address partials, result, bias;
  uint m, n, ld_partials, splits, quads, first_group;
  GEOMETRY
  SLICING
  FUSION_ARGUMENTS
} END_ARGUMENTS;

#include "conv/sliced_result.glsl"
#include "gemm/sum_splits.glsl"
