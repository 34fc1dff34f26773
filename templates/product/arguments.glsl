#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address left, right, target;
  Index count, m, n, k, row_bands, column_bands, left_strides[3], right_strides[3], target_strides[3];
  uint first_group;
} END_ARGUMENTS;

#define OFFSET(strides, row, column) (batch * args.strides[0] + (row) * args.strides[1] + (column) * args.strides[2])
