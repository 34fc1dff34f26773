// Where the results of an implicit product go. Partial sums are dense slabs, as in GEMM.

#define RESULT_DTYPE (PARTIAL == 1 ? DTYPE_SUM : DTYPE_C)

// The position of a pixel of the phase's grid. It leaves the image's number in `index`.
ivec3 result_position(uint slab, inout int index) {
  return PASS == BACKWARD_DATA ? take_position(index) * kStride + unflatten(int(slab % PHASES), kStride) : take_position(index);
}

bool is_result(uint slab, uint row, uint column) {
  int pixel = int(CHANNELS_LAST == 1 ? row : column);
  // The later phases may have a pixel fewer than the grid.
  const bool exists = PHASES == 1 || PARTIAL == 1 ? true : is_inside(result_position(slab, pixel), SIZE_OF(target));
  return all(bvec3(row < args.m, column < args.n, exists));
}

uint bias_index(uint slab, uint line) { return slab / PHASES * args.width + line; }
float scale(float sum) { return sum; }

Address locate_result(uint slab, uint row, uint column) {
#if PARTIAL
  return advance(args.result, (slab * args.m + row) * (args.n + 3 & ~3u) + column, 4);
#elif PASS == BACKWARD_WEIGHT
  return element_at(args.result, Index(bias_index(slab, row)) * int(args.n) + int(column), BYTES);
#else
  int pixel = int(CHANNELS_LAST == 1 ? row : column);
  const int channel = int(bias_index(slab, CHANNELS_LAST == 1 ? column : row));
  if (CHANNELS_LAST == 1 && PHASES == 1) return element_at(args.result, target_offset(0, channel, ivec3(pixel, 0, 0)), BYTES);
  const ivec3 position = result_position(slab, pixel);
  return element_at(args.result, target_offset(pixel, channel, position), BYTES);
#endif
}

#include "gemm/epilogue.glsl"
