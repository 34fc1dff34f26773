// Where a region's bins lie, and which pixels each takes. Axes count from x, and each is independent of the other. The
// arithmetic rounds as torchvision's does, because a last bit can move a bin's edge by a pixel.

#include "sample/channels.glsl"

BEGIN_ARGUMENTS {
  Address images, starts, ends;
  OWN_ARGUMENTS;
  uint scale[2];  // the bits of a Real, as the only scalar is the code of a fault
  Index count, channels, regions, images_stride, starts_strides[2], ends_strides[2];
  Index image_strides[5];   // for images, channels, x and y; and for bins, if each has channels of its own
  Index values_strides[4];  // for regions, channels, x and y
  int batch, sizes[2], bins[2];
  uint first_group;
} END_ARGUMENTS;

const int kFarthest = 1 << 29;

// A region's image, or -1 if there is no such image.
int image_of(Index region) {
  const Real image = READ(IMAGES, args.images, region * args.images_stride);
  return image > -1 && image < args.batch ? min(int(image), args.batch - 1) : -1;
}

struct Extent {
  Real start, bin_size;
  int samples;  // in each bin; it is not positive if there are none
  Real step;    // between them
};

// Halves go away from zero.
Real nearest_pixel(Real x) {
  const Real whole = math_floor(abs(x));
  return Real(whole_between(math_times_sign(whole + Real(abs(x) - whole >= 0.5), x), -kFarthest, kFarthest));
}

Extent extent_of(Index region, int axis) {
  const Real given_start = READ(STARTS, args.starts, region * args.starts_strides[0] + axis * args.starts_strides[1]);
  const Real given_end = READ(ENDS, args.ends, region * args.ends_strides[0] + axis * args.ends_strides[1]);
  const Real shift = IS_ALIGNED == 1 ? 0.5 : 0, bins = Real(axis == 0 ? args.bins[0] : args.bins[1]);
  const Real scale = FROM_REAL(uvec4(args.scale[0], args.scale[1], 0, 0), 0);
  precise Real start = given_start * scale - shift;
  precise Real end = (ENDS_ARE_SIZES == 1 ? given_start + given_end : given_end) * scale - shift;
#if POOLING == INTERPOLATED
  precise Real size = end - start;
  const Real bin_size = math_div(IS_ALIGNED == 0 && size < 1 ? 1 : size, bins);
  const int samples = SAMPLES > 0 ? SAMPLES : whole_between(math_ceil(bin_size), -kFarthest, kFarthest);
  const bool is_exact = SAMPLES > 0 && (SAMPLES & SAMPLES - 1) == 0;
  return Extent(start, bin_size, samples, is_exact ? bin_size * (1.0 / max(SAMPLES, 1)) : math_div(bin_size, Real(samples)));
#else
  const Real size = max(nearest_pixel(end) - nearest_pixel(start) + int(POOLING == MAXIMUM), 1);
  return Extent(nearest_pixel(start), math_div(size, bins), 1, 0);
#endif
}

#if POOLING == INTERPOLATED
precise Real edge_of(Extent extent, int bin) { return extent.start + bin * extent.bin_size; }

// The first of a bin's samples that may lie between two pixels, and the one after the last. A box may be far larger than
// the image, but then its samples are over 0.8 pixels apart.
ivec2 samples_between(Extent extent, int bin, int low, int high) {
  if (SAMPLES > 0 || extent.samples <= 4) return ivec2(0, extent.samples);
  const int first = whole_between(math_quick_div(low - edge_of(extent, bin), extent.step) - 1.5, 0, extent.samples);
  return ivec2(first, min(first + (high - low) + (high - low) / 4 + 5, extent.samples));
}

struct Sample {
  bool is_inside;  // within a pixel of the image
  ivec2 pixels;    // always in the image
  Real2 weights;
};

Sample sample_of(Extent extent, int bin, int number, int size) {
  precise Real x = edge_of(extent, bin) + (Real(number) + 0.5) * extent.step;
  const int low = whole_between(x, 0, size - 1);
  const Real t = x > 0 && low < size - 1 ? x - low : 0;
  return Sample(x >= -1 && x <= size, ivec2(low, min(low + 1, size - 1)), Real2(1 - t, t));
}

// The first pixel that some bins may take, and the one after the last.
ivec2 pixels_of(Extent extent, int first_bin, int end_bin, int size) {
  const Real one = edge_of(extent, first_bin), other = edge_of(extent, end_bin);
  return ivec2(whole_between(min(one, other) - 1, 0, size), whole_between(max(one, other) + 3, 0, size));
}

// Returns whether a bin takes a pixel at all.
bool find_share(Extent extent, int bin, int pixel, int size, out Real share) {
  const ivec2 near = samples_between(extent, bin, pixel - 1, pixel + 1);
  bool is_taken = false;
  share = 0;
  for (int i = near.x; i < near.y; ++i) {
    const Sample found = sample_of(extent, bin, i, size);
    if (!found.is_inside || all(notEqual(found.pixels, ivec2(pixel)))) continue;
    is_taken = true;
    share += found.pixels.x == pixel ? found.weights.x : found.weights.y;
  }
  share *= math_quick_reciprocal(Real(extent.samples));
  return is_taken;
}

// Of the sum of a bin's samples. As in torchvision, a bin with none gives 0, or NaN if it has channels of its own.
Real factor_of(Extent across, Extent down) {
  const Real samples = Real(across.samples) * Real(down.samples);
  return IS_SENSITIVE == 1 && samples == 0 ? uintBitsToFloat(0x7fc00000u) : math_quick_reciprocal(max(samples, 1));
}
#else
ivec2 pixels_of(Extent extent, int first_bin, int end_bin, int size) {
  precise Real low = first_bin * extent.bin_size, high = end_bin * extent.bin_size;
  // torchvision's average leaves out the last row and column, but its gradient does not.
  const int limit = size - int(POOLING == AVERAGE && PASS == FORWARD);
  return ivec2(whole_between(math_floor(low) + extent.start, 0, limit), whole_between(math_ceil(high) + extent.start, 0, limit));
}

bool find_share(Extent extent, int bin, int pixel, int size, out Real share) {
  const ivec2 pixels = pixels_of(extent, bin, bin + 1, size);
  share = POOLING == MAXIMUM ? 1 : math_quick_reciprocal(Real(pixels.y - pixels.x));
  return pixel >= pixels.x && pixel < pixels.y;
}
#endif

const float kLowest = -3.402823466e38;

// `indices` is dense.
Address index_address(Address indices, Index region, Index channel, ivec2 bin) {
  return element_at(indices, ((region * args.channels + channel) * args.bins[1] + bin.y) * args.bins[0] + bin.x, 4);
}

#define IMAGE_OFFSET(image, bin) (image * args.image_strides[0] + (bin.y * args.bins[0] + bin.x) * args.image_strides[4])
#define PIXEL_OFFSET(x, y) ((x) * args.image_strides[2] + (y) * args.image_strides[3])
#define VALUE_OFFSET(region, bin) (region * args.values_strides[0] + bin.x * args.values_strides[2] + bin.y * args.values_strides[3])
