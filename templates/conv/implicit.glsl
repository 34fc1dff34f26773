// A convolution as a product whose operands are gathered as they are needed, for GEMM's kernels to multiply.
//
//                            channels-last                     channels-first
//   FORWARD, BACKWARD_DATA   pixels x (taps, depth) x width    width x (taps, depth) x pixels
//   BACKWARD_WEIGHT          width x pixels x (taps, depth)    width x pixels x (depth, taps)
//
// With a stride, x's gradient is PHASES products: one for each remainder of a position by the stride, over only the
// taps that reach it. A matrix of the batch is a group and a phase.

#include "conv/geometry.glsl"

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  Address a, b, result, bias, zeros;
  uint m, n, k, splits, split_length, band_height, first_group;
  int depth_reciprocal;
  GEOMETRY
  FUSION_ARGUMENTS
} END_ARGUMENTS;

#include "conv/images.glsl"
#include "gemm/find_tile.glsl"
#include "conv/gather.glsl"
#include "conv/result.glsl"
