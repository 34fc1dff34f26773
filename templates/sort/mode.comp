// The two passes around the search for the longest run of dense sorted rows. The first gives the last element of each run
// the number of those before it in the run, and all others -1. With PICKS, the second copies the element at `longest` of each row.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address sorted;
#if PICKS
  Address order, longest, target, indices;
#else
  Address lengths;
#endif
  Index count, row_length, length_reciprocal;
  uint first_group;
} END_ARGUMENTS;

void main() {
  if (OWN_ITEM >= args.count) return;
#if PICKS
  const Index element = OWN_ITEM * args.row_length + index_of(read_long(args.longest, OWN_ITEM));
  const uvec4 bits = load_bytes(element_at(args.sorted, element, SIZE_SORTED), SIZE_SORTED, SIZE_SORTED);
  store_bytes(element_at(args.target, OWN_ITEM, SIZE_SORTED), bits, SIZE_SORTED, SIZE_SORTED);
  WRITE(INDICES, args.indices, OWN_ITEM, Load4(element_at(args.order, element, 4)).at[0])
#else
  Index row = OWN_ITEM;
  const Index position = peel(row, args.row_length, args.length_reciprocal);
  const Real value = READ(SORTED, args.sorted, OWN_ITEM);
#define REACHES(back) ((back) <= position && READ(SORTED, args.sorted, OWN_ITEM - (back)) == value)
  Index back = -1;
  if (position == args.row_length - 1 || !(READ(SORTED, args.sorted, OWN_ITEM + 1) == value)) {
    Index step = 1;
    while (REACHES(step)) step *= 2;
    back = step / 2;
    for (step /= 4; step > 0; step /= 2) back += REACHES(back + step) ? step : 0;
  }
  Store4(element_at(args.lengths, OWN_ITEM, 4)).at[0] = uint(back);
#endif
}
