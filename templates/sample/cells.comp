// Finds each point's cell.

#define OWN_ARGUMENTS Address cells; Index cell_count
#include "sample/cells.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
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
  const uvec2 cell = words_of(reaches ? cell_of(plane, last) : args.cell_count);
  if (SIZE_CELLS == 8) write_long(args.cells, OWN_ITEM, cell);
  if (SIZE_CELLS == 4) Store4(element_at(args.cells, OWN_ITEM, 4)).at[0] = cell.x;
}
