// A thread has one element of `target` [slabs, width], and searches its slab of `sorted` [slabs, sorted_length].

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address sorted, target;
  Index count, width, width_reciprocal, sorted_length;
  uint first_group;
} END_ARGUMENTS;

#include "index/positions.glsl"

Index slab;

Index sorted_at(Index position) {
  const Index offset = slab * args.sorted_length + clamp(position, 0, args.sorted_length - 1);
  return HAS_SORTED == 1 ? index_of(read_position(args.sorted, offset, SIZE_SORTED)) : 0;
}

// The first position from `first` on whose value is above `limit`.
Index first_above(Index first, Index limit) {
  for (Index end = args.sorted_length; first < end;) {
    const Index middle = first + (end - first) / 2;
    const bool is_above = sorted_at(middle) > limit;
    first = is_above ? first : middle + 1;
    end = is_above ? middle : end;
  }
  return first;
}

void main() {
  if (OWN_ITEM >= args.count) return;
  slab = OWN_ITEM;
  const Index own = peel(slab, args.width, args.width_reciprocal);
  Index result = own;
  if (BOUNDS == OWNERS) result = first_above(0, own) - 1;
  if (BOUNDS == PLACES) result = first_above(0, own - 1);
  // The segment of a run's first entry is the run, and those of its others are empty.
  if (BOUNDS == RUNS && own > 0 && sorted_at(own) == sorted_at(own - 1)) result = first_above(own, sorted_at(own));
  write_position(args.target, OWN_ITEM, result, SIZE_TARGET);
}
