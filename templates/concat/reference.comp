// What candidates are compared with: a thread for each element of the whole.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address whole, pieces[CAPACITY];
  Index count, row_length, tensors;
  uint first_group;
} END_ARGUMENTS;

void main() {
  if (OWN_ITEM >= args.count) return;
  const Index run = OWN_ITEM / args.row_length, at = run / args.tensors * args.row_length + OWN_ITEM % args.row_length;
  WRITE(WHOLE, args.whole, OWN_ITEM, READ(PIECES, args.pieces[int(run % args.tensors)], at))
}
