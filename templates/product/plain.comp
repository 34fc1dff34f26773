// A thread has ROWS x COLUMNS results. Its columns lie a band apart, so that neighbouring threads read neighbouring ones.

#include "product/arguments.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  const Index column = OWN_ITEM % args.column_bands, band = OWN_ITEM / args.column_bands;
  const Index row = band % args.row_bands * ROWS, batch = band / args.row_bands;
  Real sums[ROWS * COLUMNS], a[ROWS], b[COLUMNS];
  [[unroll]] for (int i = 0; i < ROWS * COLUMNS; ++i) sums[i] = 0;
  for (Index step = 0; step < args.k; ++step) {
    [[unroll]] for (int i = 0; i < ROWS; ++i) a[i] = READ(LEFT, args.left, OFFSET(left_strides, min(row + i, args.m - 1), step));
    [[unroll]] for (int i = 0; i < COLUMNS; ++i) {
      b[i] = READ(RIGHT, args.right, OFFSET(right_strides, step, min(column + i * args.column_bands, args.n - 1)));
    }
    [[unroll]] for (int i = 0; i < ROWS * COLUMNS; ++i) sums[i] += a[i / COLUMNS] * b[i % COLUMNS];
  }
  [[unroll]] for (int i = 0; i < ROWS * COLUMNS; ++i) {
    const Index y = row + i / COLUMNS, x = column + i % COLUMNS * args.column_bands;
    if (y < args.m && x < args.n) WRITE(TARGET, args.target, OFFSET(target_strides, y, x), sums[i])
  }
}
