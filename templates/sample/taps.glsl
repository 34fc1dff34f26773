// The taps of one point in the operand `image`. Their offsets are always in the image, so that no load needs a branch.

struct Taps {
  Index offsets[TAPS];
  bvec4 is_inside;
  Real4 weights, slopes;
};

Taps taps[3];

void find_taps(Point point) {
  taps[2].offsets[0] = 0;
  taps[2].is_inside = bvec4(true);
  taps[2].weights = Real4(1);
  taps[2].slopes = Real4(0);
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) {
    const int size = args.sizes[axis], first = first_tap(point.at[axis], size);
    [[unroll]] for (int i = 0; i < TAPS; ++i) {
      const int pixel = pixel_of(first + i, size);
      taps[axis].offsets[i] = clamp(pixel, 0, size - 1) * args.image_strides[2 + axis];
      taps[axis].is_inside[i] = uint(pixel) < uint(size);
    }
    taps[axis].weights = weights_of(point.at[axis]);
    taps[axis].slopes = slopes_of(point.at[axis]);
  }
}

// The 64 taps of a cubic in a volume would take too many registers at once.
#if RANK == 3 && INTERPOLATION == CUBIC
#define DEPTH_LOOP [[dont_unroll]]
#else
#define DEPTH_LOOP [[unroll]]
#endif
#define FOR_EACH_TAP                              \
  DEPTH_LOOP for (int z = 0; z < kDepthTaps; ++z) \
  [[unroll]] for (int y = 0; y < TAPS; ++y)       \
  [[unroll]] for (int x = 0; x < TAPS; ++x)

#define TAP_OFFSET (taps[0].offsets[x] + taps[1].offsets[y] + taps[2].offsets[z])
#define TAP_IS_INSIDE all(bvec3(taps[0].is_inside[x], taps[1].is_inside[y], taps[2].is_inside[z]))
#define TAP_WEIGHT (taps[0].weights[x] * (taps[1].weights[y] * taps[2].weights[z]))

// The derivatives of a tap's weight by the three coordinates, and the weight.
#define TAP_SLOPES                                                       \
  Real4(taps[0].slopes[x] * (taps[1].weights[y] * taps[2].weights[z]),   \
        taps[0].weights[x] * (taps[1].slopes[y] * taps[2].weights[z]),   \
        taps[0].weights[x] * (taps[1].weights[y] * taps[2].slopes[z]), TAP_WEIGHT)

#if PASS == BACKWARD_POINTS
void write_point_gradients(Index plane, Index point, Real4 gradients) {
#if IS_DEFORMED
  [[unroll]] for (int axis = 0; axis < 2; ++axis) WRITE(GRAD_POINTS, args.grad_points, coordinate_offset(plane, point, axis), gradients[axis])
#if HAS_GRAD_MASK
  WRITE(GRAD_MASK, args.grad_mask, plane * args.point_count + point, gradients.w)
#endif
#else
  [[unroll]] for (int axis = 0; axis < RANK; ++axis)
    WRITE(GRAD_POINTS, args.grad_points, (plane * args.point_count + point) * RANK + axis, gradients[axis])
#endif
}
#endif
