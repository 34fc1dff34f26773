// Combines values with a table, with no atomics. The values are entries by columns, and the entries are sorted by their
// place in the table. A thread has one column of one entry, and if that is the first for its place, it takes them all.

#define STRIDE_SETS 2
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address values, table, places, order;
#if NUMBERS > 0
  Index numbers[NUMBERS];
#endif
  Index count, entries, columns, columns_reciprocal;
  uint first_group;
} END_ARGUMENTS;

// In doubling steps, so that a short run costs few loads.
Index end_of_run(Index first, uvec2 place) {
  Index last = first, leap = 1;
  for (; last + leap < args.entries && read_long(args.places, min(last + leap, args.entries - 1)) == place; leap *= 2) last += leap;
  for (leap /= 2; leap > 0; leap /= 2) {
    if (last + leap < args.entries && read_long(args.places, min(last + leap, args.entries - 1)) == place) last += leap;
  }
  return last + 1;
}

Real value_of(Index entry, Offsets offsets) {
  Index index = index_of(read_long(args.order, entry));
  WALK_ENTRIES
  return READ(TABLE, args.values, offsets[0]);
}

bool is_below(Real a, Real b) {
#if REAL == F32
  if (a == b) return floatBitsToInt(a) < floatBitsToInt(b);  // -0 is below 0
#elif REAL == F64
  if (a == b) return unpackDouble2x32(a).y > unpackDouble2x32(b).y;
#endif
  return a < b;
}

Real combine(Real a, Real b) {
  if (COMBINE == ADD || COMBINE == MULTIPLY) return COMBINE == ADD ? a + b : a * b;
  return a != a || (COMBINE == MINIMUM ? is_below(a, b) : is_below(b, a)) ? a : b;
}

void main() {
  if (OWN_ITEM >= args.count) return;
  Index first = OWN_ITEM, index = peel(first, args.columns, args.columns_reciprocal);
  const uvec2 place = read_long(args.places, first);
  if (place.y == 0x80000000u || first > 0 && read_long(args.places, max(first - 1, 0)) == place) return;
  Offsets offsets = no_offsets();
  WALK_COLUMNS

  const int kBatch = 8;  // loads in flight
  const Index end = end_of_run(first, place), target = offsets[1] + index_of(place);
  Real whole = READ(TABLE, args.table, target);
  for (; first + kBatch <= end; first += kBatch) {
    Real part = value_of(min(first, end - 1), offsets);
    [[unroll]] for (int i = 1; i < kBatch; ++i) part = combine(part, value_of(min(first + i, end - 1), offsets));
    whole = combine(whole, part);
  }
  for (; first < end; ++first) whole = combine(whole, value_of(min(first, end - 1), offsets));
  WRITE(TABLE, args.table, target, whole)
}
