// The image's gradient gathers. Points with the same first taps share a cell, and a pixel takes the points of the TAPS
// cells on each axis that reach it. Cells are numbered along x first, and points that reach no pixel get `cell_count`.
// An entry is a point in the order of the cells. `ranges` has each cell's first entry and the one after its last.

#include "sample/points.glsl"

#if WIDE
#define Range i64vec2
#else
#define Range ivec2
#endif
const int kIndexSize = WIDE == 1 ? 8 : 4;

layout(buffer_reference, buffer_reference_align = 2 * kIndexSize, std430) buffer StoredRange { Range ends; };
layout(buffer_reference, buffer_reference_align = kIndexSize, std430) buffer StoredIndex { Index value; };
#define RANGE_OF(cell) StoredRange(element_at(args.ranges, cell, 2 * kIndexSize)).ends
#define INDEX_AT(first, index) StoredIndex(element_at(first, index, kIndexSize)).value

// From a vector of i32 or i64.
Index read_index(Address first, Index index, const uint size) {
  return size == 8 ? index_of(read_long(first, index)) : Index(Load4(element_at(first, index, 4)).at[0]);
}

// `last` has the last tap on each axis, which counts from 0 as the cells do.
Index cell_of(Index plane, ivec3 last) {
  Index cell = plane;
  [[unroll]] for (int axis = RANK - 1; axis >= 0; --axis) cell = cell * (args.sizes[axis] + TAPS - 1) + last[axis];
  return cell;
}
