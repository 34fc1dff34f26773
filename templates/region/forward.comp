// A thread has one bin and CHUNKS chunks. LANES neighbouring threads share the bin, and together have a slab of the
// channels. Threads then follow the bins of the region, whose pixels are near each other.

#define OWN_ARGUMENTS Address image, values, indices; Index slabs, slabs_reciprocal, bin_reciprocals[2]
#include "region/bins.glsl"

Index source, first_chunk;
Real4 results[CHUNKS];
ivec4 winners[CHUNKS];

Real4 read_pixel(int x, int y, const int chunk) {
  Real4 pixels;
  READ_CHUNK(IMAGE, pixels, args.image, source + PIXEL_OFFSET(x, y), args.image_strides[1], first_chunk + chunk * LANES)
  return pixels;
}

#if POOLING == INTERPOLATED
// Returns the factor that the results still need.
Real pool(Extent across, Extent down, ivec2 bin) {
  const ivec2 columns = samples_between(across, bin.x, -1, args.sizes[0]), rows = samples_between(down, bin.y, -1, args.sizes[1]);
  [[dont_unroll]] for (int row = rows.x; row < rows.y; ++row) {
    const Sample y = sample_of(down, bin.y, row, args.sizes[1]);
    [[dont_unroll]] for (int column = columns.x; column < columns.y; ++column) {
      const Sample x = sample_of(across, bin.x, column, args.sizes[0]);
      if (!x.is_inside || !y.is_inside) continue;
      [[unroll]] for (int tap = 0; tap < 4; ++tap) {
        const Real weight = x.weights[tap % 2] * y.weights[tap / 2];
        [[unroll]] for (int i = 0; i < CHUNKS; ++i) results[i] += weight * read_pixel(x.pixels[tap % 2], y.pixels[tap / 2], i);
      }
    }
  }
  return factor_of(across, down);
}
#else
Real pool(Extent across, Extent down, ivec2 bin) {
  const ivec2 columns = pixels_of(across, bin.x, bin.x + 1, args.sizes[0]), rows = pixels_of(down, bin.y, bin.y + 1, args.sizes[1]);
  if (columns.x >= columns.y || rows.x >= rows.y) return 1;
  [[unroll]] for (int i = 0; i < CHUNKS; ++i) results[i] = Real4(POOLING == MAXIMUM ? kLowest : 0);
  for (int y = rows.x; y < rows.y; ++y) {
    for (int x = columns.x; x < columns.y; ++x) {
      [[unroll]] for (int i = 0; i < CHUNKS; ++i) {
        const Real4 pixels = read_pixel(x, y, i);
#if POOLING == MAXIMUM
        const bvec4 wins = greaterThan(pixels, results[i]);
        results[i] = mix(results[i], pixels, wins);
        winners[i] = mix(winners[i], ivec4(y * args.sizes[0] + x), wins);
#else
        results[i] += pixels;
#endif
      }
    }
  }
  return POOLING == MAXIMUM ? 1 : math_quick_reciprocal(Real(columns.y - columns.x) * Real(rows.y - rows.x));
}
#endif

void main() {
  if (OWN_ITEM >= args.count) return;
  Index region = OWN_GROUP * (THREADS / LANES) + int(gl_LocalInvocationID.x / LANES);
  ivec2 bin;
  [[unroll]] for (int axis = 0; axis < 2; ++axis) bin[axis] = int(peel(region, args.bins[axis], args.bin_reciprocals[axis]));
  first_chunk = peel(region, args.slabs, args.slabs_reciprocal) * (LANES * CHUNKS) + int(gl_LocalInvocationID.x % LANES);
  const int image = image_of(region);
  const Extent across = extent_of(region, 0), down = extent_of(region, 1);
  source = IMAGE_OFFSET(image, bin);

  [[unroll]] for (int i = 0; i < CHUNKS; ++i) {
    results[i] = Real4(0);
    winners[i] = ivec4(-1);
  }
  const Real factor = image < 0 ? uintBitsToFloat(0x7fc00000u) : pool(across, down, bin);
  [[unroll]] for (int i = 0; i < CHUNKS; ++i) {
    const Index chunk = first_chunk + i * LANES;
    const Real4 result = results[i] * factor;
    WRITE_CHUNK(VALUES, args.values, VALUE_OFFSET(region, bin), args.values_strides[1], chunk, result)
#if HAS_INDICES
    [[unroll]] for (int j = 0; j < WIDTH; ++j) {
      const Index channel = 4 * chunk + j;
      const int index = POOLING == MAXIMUM ? winners[i][j] : (int(channel) * args.bins[1] + bin.y) * args.bins[0] + bin.x;
      if (channel < args.channels) Store4(index_address(args.indices, region, channel, bin)).at[0] = uint(index);
    }
#endif
  }
}
