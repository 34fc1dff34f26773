// What all convolution kernels share. A kernel walks the *target* image and gathers from the *source*: those are y and
// x, except that BACKWARD_DATA, the PASS for x's gradient, has them the other way round.
// A group has `depth` channels of the source and `width` of the target. Vectors are (x, y, z), with x along memory.

#define STRIDE_SETS 1
#include "common/prelude.glsl"
#include "common/arguments.glsl"
#include "common/chunk.glsl"
#include "common/strides.glsl"

const ivec3 kKernel = ivec3(KERNEL_X, KERNEL_Y, KERNEL_Z), kStride = ivec3(STRIDE_X, STRIDE_Y, STRIDE_Z);
const ivec3 kDilation = ivec3(DILATION_X, DILATION_Y, DILATION_Z), kPadding = ivec3(PADDING_X, PADDING_Y, PADDING_Z);
const int kTaps = KERNEL_X * KERNEL_Y * KERNEL_Z;

// For a kernel's argument block. Its grid is the positions that it counts in each image.
#if RANK == 3
#define GEOMETRY_Z int source_z, target_z, grid_z, grid_z_reciprocal;
#define SIZE_OF(image) ivec3(args.image##_x, args.image##_y, args.image##_z)
#else
#define GEOMETRY_Z
#define SIZE_OF(image) ivec3(args.image##_x, args.image##_y, 1)
#endif
#define GEOMETRY                                                                             \
  int source_x, source_y, target_x, target_y, grid_x, grid_y, grid_x_reciprocal, grid_y_reciprocal; \
  int depth, width, groups;                                                                  \
  GEOMETRY_Z
