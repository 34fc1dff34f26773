// A thread for each entry writes its record, and the ends of its cell's range if it is at one.

#define OWN_ARGUMENTS Address cells, order, ranges, records; Index cell_count, entries
#include "sample/entries.glsl"

void main() {
  const Index entry = OWN_ITEM;
  if (entry >= args.entries) return;
  const Index cell = CELL_OF_ENTRY(entry), before = CELL_OF_ENTRY(max(entry - 1, 0)), after = CELL_OF_ENTRY(min(entry + 1, args.entries - 1));
  Index plane = POINT_OF_ENTRY(entry);
  if (cell == args.cell_count) return;
  const Index point = peel(plane, args.point_count, args.point_reciprocal);
  set_record(entry, locate(plane, point).at);
  const Address range = element_at(args.ranges, cell, 2 * kIndexSize);
  if (entry == 0 || before != cell) INDEX_AT(range, 0) = entry;
  if (entry == args.entries - 1 || after != cell) INDEX_AT(range, 1) = entry + 1;
}
