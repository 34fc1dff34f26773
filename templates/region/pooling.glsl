// Pools one bin, for THREAD_CHUNKS chunks that lie CHUNK_STEP apart. A step is a sample if bins are interpolated, and else a pixel.

#include "region/bins.glsl"

Extent across, down;
Index source, first_chunk;
Real4 results[THREAD_CHUNKS];
ivec4 winners[THREAD_CHUNKS];

Real4 read_pixel(int x, int y, const int chunk) {
  Real4 pixels;
  READ_CHUNK(IMAGE, pixels, args.image, source + PIXEL_OFFSET(x, y), args.image_strides[1], first_chunk + chunk * CHUNK_STEP)
  return pixels;
}

// A bin's first step on an axis, and the one after its last.
ivec2 steps_of(Extent extent, int bin, int size) {
#if POOLING == INTERPOLATED
  const ivec2 steps = samples_between(extent, bin, -1, size);
#else
  const ivec2 steps = pixels_of(extent, bin, bin + 1, size);
#endif
  return ivec2(steps.x, max(steps.x, steps.y));
}

float count_of(ivec2 steps) { return float(steps.y - steps.x); }

// Takes the steps from `first` on that lie `gap` apart.
void pool(ivec2 bin, ivec2 columns, ivec2 rows, ivec2 first, ivec2 gap) {
  const bool is_empty = columns.x == columns.y || rows.x == rows.y;
  [[unroll]] for (int i = 0; i < THREAD_CHUNKS; ++i) {
    results[i] = Real4(POOLING == MAXIMUM && !is_empty ? kLowest : 0);
    winners[i] = ivec4(-1);
  }
  if (is_empty) return;
#if POOLING == INTERPOLATED
  [[dont_unroll]] for (int row = rows.x + first.y; row < rows.y; row += gap.y) {
    const Sample y = sample_of(down, bin.y, row, args.sizes[1]);
    [[dont_unroll]] for (int column = columns.x + first.x; column < columns.y; column += gap.x) {
      const Sample x = sample_of(across, bin.x, column, args.sizes[0]);
      if (!x.is_inside || !y.is_inside) continue;
      [[unroll]] for (int tap = 0; tap < 4; ++tap) {
        const Real weight = x.weights[tap % 2] * y.weights[tap / 2];
        [[unroll]] for (int i = 0; i < THREAD_CHUNKS; ++i) results[i] += weight * read_pixel(x.pixels[tap % 2], y.pixels[tap / 2], i);
      }
    }
  }
#else
  for (int y = rows.x + first.y; y < rows.y; y += gap.y) {
    for (int x = columns.x + first.x; x < columns.y; x += gap.x) {
      [[unroll]] for (int i = 0; i < THREAD_CHUNKS; ++i) {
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
#endif
}

// What the results of `pool` are multiplied by.
Real bin_factor(ivec2 columns, ivec2 rows) {
#if POOLING == INTERPOLATED
  return factor_of(across, down);
#else
  return POOLING == MAXIMUM ? 1 : math_quick_reciprocal(max(Real(columns.y - columns.x) * Real(rows.y - rows.x), 1));
#endif
}

void store_bin(Index region, ivec2 bin, Real factor) {
  [[unroll]] for (int i = 0; i < THREAD_CHUNKS; ++i) {
    const Index chunk = first_chunk + i * CHUNK_STEP;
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
