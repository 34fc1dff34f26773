// Finds each point's cell, and empties the cells' ranges.

#define OWN_ARGUMENTS Address cells, ranges; Index cell_count, entries
#include "sample/cells.glsl"

void main() {
  if (OWN_ITEM < args.cell_count) RANGE_OF(OWN_ITEM) = Range(0);
  if (OWN_ITEM >= args.entries) return;
  Index plane = OWN_ITEM;
  const Index point = peel(plane, args.point_count, args.point_reciprocal);
  const Point found = locate(plane, point);
  ivec3 last = ivec3(0);
  bool reaches = true;
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) {
    const int first = first_tap(found.at[axis], args.sizes[axis]);
    reaches = reaches && first > -TAPS && first < args.sizes[axis];
    last[axis] = first + TAPS - 1;
  }
  INDEX_AT(args.cells, OWN_ITEM) = reaches ? cell_of(plane, last) : args.cell_count;
}
