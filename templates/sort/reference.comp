// What candidates are compared with. It orders the positions of dense rows by the elements' values, in one stage for each
// doubling of `run`, and the stages take turns at the two halves of `orders`. The last stage writes the results.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address unsorted, sorted, indices, orders;
  Index rows, row_length, run, first_rank, kept;
  uint stage, descending, first_group;
} END_ARGUMENTS;

Index row;

Address order_at(uint stage, Index rank) {
  return element_at(element_at(args.orders, args.rows * args.row_length, stage % 2 * 4), row * args.row_length + rank, 4);
}

Index position_at(Index rank) { return args.stage == 0 ? rank : Index(Load4(order_at(args.stage - 1, rank)).at[0]); }
Real value_at(Index position) { return READ(UNSORTED, args.unsorted, row * args.row_length + position); }

bool precedes(Index one, Index other) {
  const Real ours = value_at(one), theirs = value_at(other);
  return ours == theirs ? one < other : (ours < theirs) == (args.descending == 0);
}

void main() {
  if (OWN_ITEM >= args.rows * args.row_length) return;
  row = OWN_ITEM / args.row_length;
  const Index rank = OWN_ITEM % args.row_length, position = position_at(rank);
  if (args.run >= args.row_length) {
    const Index place = rank - args.first_rank;
    if (place < 0 || place >= args.kept) return;
    WRITE(SORTED, args.sorted, row * args.kept + place, value_at(position))
    WRITE(INDICES, args.indices, row * args.kept + place, position)
    return;
  }
  const Index own_start = rank & ~(args.run - 1), other_start = own_start ^ args.run;
  Index low = other_start, high = min(other_start + args.run, args.row_length);
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    if (precedes(position_at(middle), position)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  Store4(order_at(args.stage, min(own_start, other_start) + (rank - own_start) + (low - other_start))).at[0] = uint(position);
}
