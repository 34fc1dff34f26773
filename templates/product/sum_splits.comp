// Adds the partial sums of split-K, in a fixed order.

#include "product/tile.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  const Index area = args.m * args.n, matrix = OWN_ITEM / area, within = OWN_ITEM - matrix * area;
  Real sum = 0;
  for (Index slab = matrix * args.splits; slab < (matrix + 1) * args.splits; ++slab) {
    sum += FROM_REAL(load_bytes(element_at(args.partials, slab * area + within, REAL_SIZE), REAL_SIZE, REAL_SIZE), 0);
  }
  WRITE(TARGET, args.target, target_offset(matrix, within / args.n, within % args.n), sum)
}
