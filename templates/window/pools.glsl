// Windows that slide, that share out an axis, or that samples place. Past their last tap, they repeat it.

Index last_of(Reach reach, Index number) { return reach.first + min(number, reach.count - 1); }

#if SLIDES
// For a sum that is not negative, which a shift can then divide.
#if WIDE
#define QUOTIENT(sum, divisor) (max(sum, Index(0)) / (divisor))
#else
#define QUOTIENT(sum, divisor) int(uint(max(sum, 0)) / uint(divisor))
#endif

// The pixels that an average counts.
Real counted_in(const int axis, Index window) {
  const Index start = window * STRIDE[axis] - PADDING[axis], margin = COUNTS_PADDING * PADDING[axis];
  return Real(min(start + KERNEL[axis], INPUTS + margin) - max(start, -margin));
}

#if BACKWARD
// A padded position is window * STRIDE + tap * DILATION. This counts whichever of the two has the longer step.
#define COUNTS_WINDOWS (STRIDE[axis] >= DILATION[axis])
#define LONG_STEP (COUNTS_WINDOWS ? STRIDE[axis] : DILATION[axis])
#define SHORT_STEP (COUNTS_WINDOWS ? DILATION[axis] : STRIDE[axis])

Reach find_reach(const int axis, Index pixel) {
  const Index padded = pixel + PADDING[axis], taps = KERNEL[axis];
  const Index room = ((COUNTS_WINDOWS ? taps : OUTPUTS) - 1) * SHORT_STEP;
  return between(QUOTIENT(padded - room + LONG_STEP - 1, LONG_STEP),
                 min(QUOTIENT(padded, LONG_STEP), (COUNTS_WINDOWS ? OUTPUTS : taps) - 1));
}

Tap find_tap(const int axis, Index pixel, Reach reach, Index number) {
  const Index counted = last_of(reach, number), rest = pixel + PADDING[axis] - counted * LONG_STEP;
  const Index other = QUOTIENT(rest, SHORT_STEP), window = COUNTS_WINDOWS ? counted : other;
  const Index within = KIND == UNFOLD ? min(COUNTS_WINDOWS ? other : counted, Index(KERNEL[axis] - 1)) : Index(0);
  const Real weight = KIND == AVERAGE && HAS_DIVISOR == 0 ? 1 / counted_in(axis, window) : Real(1);
  return Tap(window, within, weight, SHORT_STEP == 1 || other * SHORT_STEP == rest);
}
#else
Reach find_reach(const int axis, Index window) {
  const Index start = window * STRIDE[axis] - PADDING[axis];
#if KIND == UNFOLD
  const Index pixel = start + own_within[axis] * DILATION[axis];
  return between(max(pixel, Index(0)), min(pixel, INPUTS - 1));
#else
  const Index skipped = PADDING[axis] > 0 ? QUOTIENT(DILATION[axis] - 1 - start, DILATION[axis]) : Index(0);
  const Index last = min(QUOTIENT(INPUTS - 1 - start, DILATION[axis]), Index(KERNEL[axis] - 1));
  return Reach(start + skipped * DILATION[axis], last - skipped + 1, Real(0), counted_in(axis, window));
#endif
}

Tap find_tap(const int axis, Index window, Reach reach, Index number) {
  return tap_at(reach.first + (KIND == UNFOLD ? Index(0) : min(number, reach.count - 1) * DILATION[axis]), Real(1));
}
#endif

#elif IS_ADAPTIVE
// Those of `from` positions that overlap one of `to`. That holds both ways, so it serves both passes.
Reach overlapping(Index position, Index from, Index to, Index reciprocal) {
  return between(divide(position * from, to, reciprocal), divide(position * from + from - 1, to, reciprocal));
}

Reach find_reach(const int axis, Index position) {
  return overlapping(position, SOURCE_SIZE(axis), TARGET_SIZE(axis), ALONG(target_reciprocals, axis));
}

Tap find_tap(const int axis, Index position, Reach reach, Index number) {
  Tap tap = tap_at(last_of(reach, number), Real(1));
#if KIND == AREA && BACKWARD
  tap.weight = 1 / overlapping(tap.position, INPUTS, OUTPUTS, ALONG(output_reciprocals, axis)).total;
#endif
  return tap;
}

#else
Reach find_reach(const int axis, Index position) {
  const Index room = INPUTS - KERNEL[axis];
#if BACKWARD
  // Whatever its sample, a window starts at most one pixel after its even share of the room, and under two before.
  const Index divisor = max(room, Index(1)), reciprocal = ALONG(room_reciprocals, axis), gaps = OUTPUTS - 1;
  const Index earliest = max(position - KERNEL[axis] - args.margin, Index(0)), end = position + 2 + args.margin;
  return between(divide(earliest * gaps + divisor - 1, divisor, reciprocal),
                 min(divide(max(end * gaps - 1, Index(0)), divisor, reciprocal), gaps));
#else
  const Index place = PLANE(samples_strides, 0) + (RANK == 3 ? axis : 2 - axis) * args.samples_strides[2];
  const Real phase = READ(SAMPLES, args.samples, place), step = ALONG(steps, axis);
  precise const Real from = phase * step, to = (Real(position) + phase) * step;
  const Index start = position == OUTPUTS - 1 ? room : clamp(Index(to) - Index(from), Index(0), room);
  return between(start, start + KERNEL[axis] - 1);
#endif
}

Tap find_tap(const int axis, Index position, Reach reach, Index number) { return tap_at(last_of(reach, number), Real(1)); }
#endif
