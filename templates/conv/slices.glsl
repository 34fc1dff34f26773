// Images are cut into bands, and each band of each image is a *slice*. A fragment holds one position of SLICES slices,
// which are a *stack*. So a tap moves whole fragments, whatever the stride and the dilation are.
//
// The grid is the positions of a band. Its *patch* is the part of the source that they reach, with the padding.
// This file comes after the arguments, which hold GEOMETRY and SLICING.

#include "conv/images.glsl"

const ivec3 kBefore = ivec3(BEFORE_X, BEFORE_Y, BEFORE_Z);          // how far a patch starts before its band
const ivec3 kSpacing = PASS == BACKWARD_DATA ? ivec3(1) : kStride;  // of the grid, in the source

int volume_of(ivec3 size) { return size.x * size.y * size.z; }

// Where a slice starts among the positions of its image. It leaves the image's number in `slice`.
ivec3 take_band(inout int slice) {
  ivec3 band = ivec3(0);
  band.x = take(slice, args.bands_x, args.bands_x_reciprocal);
  band.y = take(slice, args.bands_y, args.bands_y_reciprocal);
#if RANK == 3
  band.z = take(slice, args.bands_z, args.bands_z_reciprocal);
#endif
  return band * SIZE_OF(grid);
}
