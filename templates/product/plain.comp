// A thread has TILE x TILE results. Its columns lie a band apart, so that neighbouring threads read neighbouring columns.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address left, right, target;
  Index count, rows, columns, depth, bands[2], reciprocals[2], left_strides[3], right_strides[3], target_strides[3];
  uint first_group;
} END_ARGUMENTS;

#define OFFSET(strides, row, column) (batch * args.strides[0] + (row) * args.strides[1] + (column) * args.strides[2])

void main() {
  if (OWN_ITEM >= args.count) return;
  Index batch = OWN_ITEM;
  const Index column = peel(batch, args.bands[1], args.reciprocals[1]), row = TILE * peel(batch, args.bands[0], args.reciprocals[0]);
  Real sums[TILE * TILE], a[TILE], b[TILE];
  [[unroll]] for (int i = 0; i < TILE * TILE; ++i) sums[i] = 0;
  for (Index step = 0; step < args.depth; ++step) {
    [[unroll]] for (int i = 0; i < TILE; ++i) {
      a[i] = READ(LEFT, args.left, OFFSET(left_strides, min(row + i, args.rows - 1), step));
      b[i] = READ(RIGHT, args.right, OFFSET(right_strides, step, min(column + i * args.bands[1], args.columns - 1)));
    }
    [[unroll]] for (int i = 0; i < TILE * TILE; ++i) sums[i] += a[i / TILE] * b[i % TILE];
  }
  [[unroll]] for (int i = 0; i < TILE * TILE; ++i) {
    const Index y = row + i / TILE, x = column + i % TILE * args.bands[1];
    if (y < args.rows && x < args.columns) WRITE(TARGET, args.target, OFFSET(target_strides, y, x), sums[i])
  }
}
