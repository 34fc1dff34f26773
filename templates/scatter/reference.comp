// What candidates are compared with. The values of each cell are chained into linked lists, and one thread follows each.

#define OWN_ARGUMENTS Address heads, links, partials; Index items, lists, places_reciprocal;
#include "scatter/operands.glsl"

layout(buffer_reference, buffer_reference_align = 4) buffer Link { int next; };
#define LINK_AT(first, offset) Link(element_at(first, offset, 4)).next

void main() {
  const Index item = OWN_ITEM;
  if (item >= args.items) return;
  Total total = Total(identity(), 0);
#if STAGE == CLEAR
  LINK_AT(args.heads, item) = -1;
#elif STAGE == LINK
  const Index column = item % COLUMN_COUNT, entry = item / COLUMN_COUNT % args.entries, slab = item / COLUMN_COUNT / args.entries;
  const Index place = load_entry(slab, entry, column).place;
  if (place < 0) return;
  LINK_AT(args.links, item) = atomicExchange(LINK_AT(args.heads, cell_number(slab, place, column) * args.lists + entry % args.lists), int(item));
#elif STAGE == FOLLOW
  for (int next = LINK_AT(args.heads, item); next >= 0; next = LINK_AT(args.links, max(next, 0))) {
    total = join(total, Total(READ(VALUES, args.values, max(next, 0)), 1));
  }
  TOTAL_AT(args.partials, item) = total;
#else
  for (Index list = 0; list < args.lists; ++list) total = join(total, TOTAL_AT(args.partials, item * args.lists + list));
  store_result(numbered_result(item, args.places_reciprocal, total));
#endif
}
