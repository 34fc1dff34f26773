// What candidates are compared with: a thread for each result of dense operands.

#include "product/arguments.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  const Index row = OWN_ITEM / args.n, first_right = row / args.m * args.k * args.n + OWN_ITEM % args.n;
  Real sum = 0;
  for (Index i = 0; i < args.k; ++i) sum += READ(LEFT, args.left, row * args.k + i) * READ(RIGHT, args.right, first_right + i * args.n);
  WRITE(TARGET, args.target, OWN_ITEM, sum)
}
