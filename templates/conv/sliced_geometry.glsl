// What the passes of conv/sliced add to their argument blocks; see slices.glsl.

#include "conv/geometry.glsl"

#define SLICING                                                                              \
  int images, source_blocks, patch_x, patch_y, patch_z;                                      \
  int bands_x, bands_y, bands_z, bands_x_reciprocal, bands_y_reciprocal, bands_z_reciprocal;
