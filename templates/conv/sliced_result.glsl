// What the lines of a sliced product mean, and where its results go. Partial sums are dense slabs, as in GEMM.
//
//   a pixel's index   (stack, position in the band, slice of the stack)
//   a tap's index     (block of the source's channels, tap, channel of the block)
//
// A phase of x's gradient is numbered by its first tap, so those with the most taps start first.

#include "conv/slices.glsl"

#define RESULT_DTYPE F32

ivec3 first_tap_of(uint phase) { return PHASES == 1 ? ivec3(0) : unflatten(int(phase), kStride); }

// What the positions of a phase leave, divided by the stride.
ivec3 remainder_of(uint phase) { return PHASES == 1 ? ivec3(0) : (first_tap_of(phase) + kPadding * (kStride - 1)) % kStride; }

struct Pixel {
  int image;
  ivec3 in_phase, in_target;
  bool exists;
};

Pixel find_pixel(uint phase, uint index) {
  int stack = int(index / SLICES);
  ivec3 position = take_position(stack);
  int slice = stack * SLICES + int(index % SLICES);
  position += take_band(slice);
  const ivec3 in_target = PHASES == 1 ? position : position * kStride + remainder_of(phase);
  return Pixel(slice, position, in_target, all(bvec2(slice < args.images, is_inside(in_target, SIZE_OF(target)))));
}

// The tap, among `count` of them, and the channel.
ivec4 find_tap(uint index, ivec3 count) {
  const uint fragment = index / BLOCK, taps = volume_of(count);
  return ivec4(unflatten(int(fragment % taps), count), fragment / taps * BLOCK + index % BLOCK);
}

bool is_result(uint slab, uint row, uint column) {
  if (PARTIAL == 1) return row < args.m && column < args.n;
  if (PASS == BACKWARD_WEIGHT) return row < args.m && find_tap(column, kKernel).w < args.depth;
  return all(bvec2((SOURCE_IS_A == 1 ? column : row) < args.width, find_pixel(slab, SOURCE_IS_A == 1 ? row : column).exists));
}

uint bias_index(uint slab, uint line) { return line; }
float scale(float sum) { return sum; }

Address locate_result(uint slab, uint row, uint column) {
#if PARTIAL
  return advance(args.result, (slab * args.m + row) * (args.n + 3 & ~3u) + column, 4);
#elif PASS == BACKWARD_WEIGHT
  const ivec4 tap = find_tap(column, kKernel);
  return element_at(args.result, weight_offset(0, int(row), tap.w, tap.xyz, CHANNELS_LAST == 1), 4);
#else
  const Pixel pixel = find_pixel(slab, SOURCE_IS_A == 1 ? row : column);
  return element_at(args.result, target_offset(pixel.image, int(SOURCE_IS_A == 1 ? column : row), pixel.in_target), 4);
#endif
}

#include "gemm/epilogue.glsl"
