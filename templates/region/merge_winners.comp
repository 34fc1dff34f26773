// Neighbouring bins overlap, and may have chosen the same pixel. The first such bin of a piece takes over the gradients
// of the others. A thread has one record.

#define OWN_ARGUMENTS Address values, indices, pixels, sums; Index width_reciprocal, chunks_reciprocal, bin_reciprocals[2]
#include "region/winners.glsl"

Index region, chunk;
Extent across, down;
ivec4 xs, ys;  // of the bin's own winners

ivec4 winners_of(ivec2 bin) {
  ivec4 winners = ivec4(-1);
  [[unroll]] for (int j = 0; j < WIDTH; ++j)
    winners[j] = int(Load4(index_address(args.indices, region, min(4 * chunk + j, args.channels - 1), bin)).at[0]);
  return winners;
}

Real4 grads_of(ivec2 bin) {
  Real4 grads;
  READ_CHUNK(VALUES, grads, args.values, VALUE_OFFSET(region, bin), args.values_strides[1], chunk)
  return grads;
}

bvec4 both(bvec4 one, bvec4 other) { return mix(bvec4(false), other, one); }
bvec4 are_between(ivec4 places, ivec2 ends) { return lessThan(uvec4(places - ends.x), uvec4(ends.y - ends.x)); }

// An index outside its bin does not come from the forward pass, and counts for nothing.
bvec4 holds_winners(ivec2 bin) {
  return both(are_between(xs, pixels_of(across, bin.x, bin.x + 1, args.sizes[0])), are_between(ys, pixels_of(down, bin.y, bin.y + 1, args.sizes[1])));
}

// The first and the last of the piece's bins that overlap one, on an axis.
ivec2 overlapping(Extent extent, int bin, int bins, int size) {
  const ivec2 own = pixels_of(extent, bin, bin + 1, size);
  const int first = bin / WINDOW * WINDOW, last = min(first + WINDOW, bins) - 1;
  ivec2 ends = ivec2(bin);
  [[dont_unroll]] while (ends.x > first && pixels_of(extent, ends.x - 1, ends.x, size).y > own.x) --ends.x;
  [[dont_unroll]] while (ends.y < last && pixels_of(extent, ends.y + 1, ends.y + 2, size).x < own.y) ++ends.y;
  return ends;
}

void main() {
  if (OWN_ITEM >= args.count) return;
  region = OWN_ITEM;
  ivec2 bin;
  [[unroll]] for (int axis = 0; axis < 2; ++axis) bin[axis] = int(peel(region, args.bins[axis], args.bin_reciprocals[axis]));
  chunk = peel(region, LAST_CHUNK + 1, args.chunks_reciprocal);
  const ivec4 winners = winners_of(bin);
  Real4 sum = grads_of(bin);
  across = extent_of(region, 0);
  down = extent_of(region, 1);
  split_pixels(winners, xs, ys);

  bvec4 leads = holds_winners(bin);
  const ivec2 columns = overlapping(across, bin.x, args.bins[0], args.sizes[0]), rows = overlapping(down, bin.y, args.bins[1], args.sizes[1]);
  [[dont_unroll]] for (ivec2 other = ivec2(0, rows.x); other.y <= rows.y && any(leads); ++other.y) {
    [[dont_unroll]] for (other.x = columns.x; other.x <= columns.y; ++other.x) {
      bvec4 agrees = both(leads, equal(winners_of(other), winners));
      if (other == bin || !any(agrees)) continue;
      agrees = both(agrees, holds_winners(other));
      if (other.y < bin.y || other.y == bin.y && other.x < bin.x) {
        leads = both(leads, not(agrees));
      } else {
        sum += mix(Real4(0), grads_of(other), agrees);
      }
    }
  }
  PIXELS_AT(OWN_ITEM) = mix(ivec4(-1), winners, leads);
  CHUNK_AT(args.sums, OWN_ITEM) = sum;
}
