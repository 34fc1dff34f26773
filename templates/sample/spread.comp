// The image's gradient. A thread has one pixel and CHUNKS chunks, and LANES neighbouring threads share the pixel. The
// cells that reach it along x are neighbours, so their entries are one range, which it walks BATCH entries at a time.

#define OWN_ARGUMENTS                                                                                        \
  Address order, ranges, records, partials, values, image;                                                   \
  Index entries, values_strides[3], image_strides[2 + RANK], size_reciprocals[RANK], slabs, slabs_reciprocal; \
  int levels
#include "sample/entries.glsl"

ivec3 pixel = ivec3(0);
Index plane, first_chunk;
Real4 sums[CHUNKS];

// Of the pixel, in the sample of a point that reaches it.
Real share_of(Real4 at) {
  Real share = at.w;
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) {
    const Real x = at[axis];
#if INTERPOLATION == LINEAR
    share *= x < pixel[axis] ? x - (pixel[axis] - 1) : 1 - (x - pixel[axis]);
#elif INTERPOLATION == CUBIC
    const int first = first_tap(x, args.sizes[axis]);
    const Real4 weights = weights_of(x);
    Real weight = 0;
    [[unroll]] for (int i = 0; i < TAPS; ++i) weight += pixel_of(first + i, args.sizes[axis]) == pixel[axis] ? weights[i] : 0;
    share *= weight;
#endif
  }
  return share;
}

void add_entries(Range range) {
  const Index source = PLANE_OFFSET(values_strides, plane);
  for (Index first = range.x; first < range.y; first += BATCH) {
    [[unroll]] for (int i = 0; i < BATCH; ++i) {
      const Index entry = min(first + i, range.y - 1), point = POINT_OF_ENTRY(entry) - plane * args.point_count;
      const Real share = share_of(record_of(entry));
      [[unroll]] for (int j = 0; j < CHUNKS; ++j) {
        Real4 grads;
        READ_CHUNK(VALUES, grads, args.values, source + point * args.values_strides[2], args.values_strides[1], first_chunk + j * LANES)
        sums[j] = mix(sums[j], sums[j] + share * grads, bvec4(i == 0 || first + i < range.y));
      }
    }
  }
}

// The whole blocks of the cell whose last taps are `last`, each time by the largest that fits.
void add_blocks(Range range, ivec3 last) {
  [[dont_unroll]] for (int tap = 0; tap < TAP_COUNT && range.x < range.y; ++tap) {
    bool is_own = true;
    [[unroll]] for (int axis = 0; axis < RANK; ++axis)
      is_own = is_own && pixel_of(last[axis] - TAPS + 1 + split_tap(tap)[axis], args.sizes[axis]) == pixel[axis];
    for (Index entry = range.x; is_own && entry < range.y;) {
      const int fitting_bits = min(findLSB(int(entry) | 1 << 30), findMSB(int(min(range.y - entry, 1 << 30))));
      const int level = min(fitting_bits / BLOCK_BITS, args.levels);
      [[unroll]] for (int j = 0; j < CHUNKS; ++j)
        sums[j] += CHUNK_AT(args.partials, partial_of(level, entry, tap) + min(first_chunk + j * LANES, LAST_CHUNK));
      entry += 1 << level * BLOCK_BITS;
    }
  }
}

// The cells that have their last taps at `last`, and up to TAPS - 1 further along x.
void add_row(ivec3 last) {
  const Index first_cell = cell_of(plane, last);
  Range range = Range(args.entries, 0);
  [[unroll]] for (int i = 0; i < TAPS; ++i) {
    const Range own = RANGE_OF(first_cell + i);
    if (own.y > 0) range = Range(min(range.x, own.x), own.y);
  }
  // A crowded row goes cell by cell: the entries before the blocks, the blocks, and the entries after them.
  const bool is_crowded = args.levels > 0 && range.y - range.x >= 2 * kBlock;
  [[dont_unroll]] for (int part = 0; part < (is_crowded ? 2 * TAPS : 1); ++part) {
    if (is_crowded) {
      const Range own = RANGE_OF(first_cell + part / 2);
      const Index start = min(own.x + kBlock - 1 & -kBlock, own.y), end = max(own.y & -kBlock, start);
      range = part % 2 == 0 ? Range(own.x, start) : Range(end, own.y);
      if (part % 2 == 1) add_blocks(Range(start, end), last + ivec3(part / 2, 0, 0));
    }
    add_entries(range);
  }
}

void main() {
  if (OWN_ITEM >= args.count) return;
  plane = OWN_GROUP * (THREADS / LANES) + int(gl_LocalInvocationID.x / LANES);
  Index target = 0;
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) {
    pixel[axis] = int(peel(plane, args.sizes[axis], args.size_reciprocals[axis]));
    target += pixel[axis] * args.image_strides[2 + axis];
  }
  first_chunk = peel(plane, args.slabs, args.slabs_reciprocal) * (LANES * CHUNKS) + int(gl_LocalInvocationID.x % LANES);
  target += PLANE_OFFSET(image_strides, plane);

  [[unroll]] for (int j = 0; j < CHUNKS; ++j) sums[j] = Real4(0);
  [[dont_unroll]] for (int row = 0; row < TAP_COUNT / TAPS; ++row) add_row(pixel + ivec3(0, row % TAPS, row / TAPS));
  [[unroll]] for (int j = 0; j < CHUNKS; ++j) WRITE_CHUNK(IMAGE, args.image, target, args.image_strides[1], first_chunk + j * LANES, sums[j])
}
