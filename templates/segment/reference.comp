// What candidates are compared with, for dense operands: a thread for each part of a result, and then one for the whole.

#define OWN_ARGUMENTS Address partials; Index items, parts, columns;
#include "segment/operands.glsl"

layout(buffer_reference, buffer_reference_align = REAL_SIZE, std430) buffer Part {
  Real total;
  int count;
};
#define PART_AT(number) Part(element_at(args.partials, number, 2 * REAL_SIZE))

void main() {
  const Index item = OWN_ITEM;
  if (item >= args.items) return;
  Real total = identity();
  int count = 0;
#if STAGE == PARTS
  const Index result = item / args.parts;
  const Range range = range_of(0, result / args.columns);
  const Index first = range.first + item % args.parts * PART;
  for (Index entry = first; entry < min(first + PART, range.end); ++entry) {
    const Index number = min(entry, args.entries - 1), row = row_of(number);
    if (row < 0) continue;
    total = combine(total, READ(VALUES, args.values, max(row, 0) * args.columns + result % args.columns) * weight_of(number));
    ++count;
  }
  PART_AT(item).total = total;
  PART_AT(item).count = count;
#else
  for (Index part = item * args.parts; part < (item + 1) * args.parts; ++part) {
    total = combine(total, PART_AT(part).total);
    count += PART_AT(part).count;
  }
  WRITE(TABLE, args.table, item, conclude(total, count, Real(0)))
#endif
}
