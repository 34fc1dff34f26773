// A thread for each point of a dense grid. Axes count from x.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "math/exponential.glsl"

BEGIN_ARGUMENTS {
  Address matrices, grid;
  Index count, matrices_strides[3], sizes[RANK], reciprocals[RANK];
  uint first_group;
} END_ARGUMENTS;

void main() {
  if (OWN_ITEM >= args.count) return;
  Index image = OWN_ITEM;
  Real4 regular = Real4(1);
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) {
    const Index size = args.sizes[axis], pixel = peel(image, size, args.reciprocals[axis]);
    regular[axis] = math_div(Real(2 * pixel - (size - 1)), Real(max(size - ALIGNS_CORNERS, 1)));
  }
  Real4 point = Real4(0);
  [[unroll]] for (int row = 0; row < RANK; ++row) {
    const Index first = image * args.matrices_strides[0] + row * args.matrices_strides[1];
    [[unroll]] for (int i = 0; i <= RANK; ++i) point[row] += regular[i] * READ(MATRICES, args.matrices, first + i * args.matrices_strides[2]);
  }
  [[unroll]] for (int row = 0; row < RANK; ++row) WRITE(GRID, args.grid, OWN_ITEM * RANK + row, point[row])
}
