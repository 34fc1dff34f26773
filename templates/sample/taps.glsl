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
#define FOR_EACH_TAP [[dont_unroll]] for (int slice = 0; slice < TAPS; ++slice) [[unroll]] for (int tap = 0; tap < TAPS * TAPS; ++tap)
#define OF_Z(member) taps[2].member[slice]
#else
#define FOR_EACH_TAP [[unroll]] for (int tap = 0; tap < TAP_COUNT; ++tap)
#define OF_Z(member) taps[2].member[tap / (TAPS * TAPS)]
#endif
#define OF_Y(member) taps[1].member[tap / TAPS % TAPS]
#define OF_X(member) taps[0].member[tap % TAPS]

#define TAP_OFFSET (OF_X(offsets) + OF_Y(offsets) + OF_Z(offsets))
#define TAP_IS_INSIDE all(bvec3(OF_X(is_inside), OF_Y(is_inside), OF_Z(is_inside)))
#define TAP_WEIGHT (OF_X(weights) * (OF_Y(weights) * OF_Z(weights)))

// The derivatives of a tap's weight by the three coordinates, and the weight.
#define TAP_SLOPES                                                                                        \
  Real4(OF_X(slopes) * (OF_Y(weights) * OF_Z(weights)), OF_X(weights) * (OF_Y(slopes) * OF_Z(weights)),   \
        OF_X(weights) * (OF_Y(weights) * OF_Z(slopes)), TAP_WEIGHT)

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
