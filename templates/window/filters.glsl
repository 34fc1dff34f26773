// Interpolation, with PyTorch's rounding of positions. Taps beyond the image take its edge, but an antialiasing filter
// leaves them out, and is divided by the total of its weights.

#define IS_NEAREST (KIND == NEAREST || KIND == NEAREST_EXACT)
#define IS_CUBIC (KIND == CUBIC || KIND == CUBIC_ALIGNED)
#define IS_CENTRED (ANTIALIASES == 1 || KIND == NEAREST_EXACT || KIND == LINEAR || KIND == CUBIC)
#define STEP ALONG(steps, axis)

const int kRadius = IS_CUBIC ? 2 : 1, kTaps = IS_NEAREST ? 1 : 2 * kRadius, kTapsBelow = IS_NEAREST ? 0 : kRadius - 1;

// Keys's cubic, up to a distance of 1 and from there to 2.
const Float kKeys = ANTIALIASES == 1 ? -0.5 : -0.75;
Float inner_lobe(Float x) { return ((kKeys + 2) * x - (kKeys + 3)) * x * x + 1; }
Float outer_lobe(Float x) { return kKeys * (x - 1) * (x - 2) * (x - 2); }

Float middle_of(const int axis, Index position) {
  precise const Float middle = STEP * (IS_CENTRED ? Float(position) + 0.5 : Float(position));
  return middle;
}

#if ANTIALIASES
Float width_of(const int axis) { return max(STEP, 1); }

// Where the taps of an output start, or end, lies this far from its middle.
Float edge_shift(const int axis, const bool is_end) { return (is_end ? kRadius : -kRadius) * width_of(axis) + 0.5; }

Index edge_of(const int axis, Index position, const bool is_end) {
  precise const Float edge = middle_of(axis, position) + (is_end ? kRadius : -kRadius) * width_of(axis) + 0.5;
  return min(Index(clamp(edge, 0, Float(INPUTS))), is_end ? INPUTS : INPUTS - 1);
}

Float weight_at(const int axis, Index position, Index pixel) {
  precise const Float offset = Float(pixel) - middle_of(axis, position) + 0.5;
  const Float x = abs(offset) / width_of(axis);
  return IS_CUBIC ? (x < 1 ? inner_lobe(x) : outer_lobe(min(x, 2))) : max(1 - x, 0);
}

// The part of an output's weights that one of several lanes adds.
Float sum_weights(const int axis, Index position, int lane, int lanes) {
  Float total = 0;
  const Index end = edge_of(axis, position, true);
  for (Index pixel = edge_of(axis, position, false) + lane; pixel < end; pixel += lanes) total += weight_at(axis, position, pixel);
  return total;
}

Float as_divisor(Float total) { return total == 0 ? Float(1) : total; }

#if HAS_GAINS
Address gain_at(const int axis, Index position) { return advance(element_at(args.gains, SLOT(axis), REAL_SIZE), uint(position), RANK * REAL_SIZE); }
Float total_of(const int axis, Index position) { return FROM_REAL(load_bytes(gain_at(axis, position), REAL_SIZE, REAL_SIZE), 0); }
#else
Float total_of(const int axis, Index position) { return as_divisor(sum_weights(axis, position, 0, 1)); }
#endif

#if BACKWARD
Float share_of(const int axis, Index position, Index pixel) { return weight_at(axis, position, pixel) / total_of(axis, position); }
#else
Reach find_reach(const int axis, Index position) {
  Reach reach = between(edge_of(axis, position, false), edge_of(axis, position, true) - 1);
  reach.total = total_of(axis, position);
  return reach;
}

Tap find_tap(const int axis, Index position, Reach reach, Index number) {
  return tap_at(reach.first + number, weight_at(axis, position, reach.first + number));
}
#endif

#else
Float centre_of(const int axis, Index position) {
  precise const Float centre = IS_CENTRED && !IS_NEAREST ? middle_of(axis, position) - 0.5 : middle_of(axis, position);
  return centre;
}

// PyTorch rounds to f32 here, whatever the dtype.
Index pixel_below(const int axis, Float centre) { return min(Index(floor(min(float(centre), float(INPUTS)))), INPUTS - 1); }

Float edge_shift(const int axis, const bool is_end) {
  return Float((is_end ? kTaps : 0) - kTapsBelow) - (IS_CENTRED && !IS_NEAREST ? 0.5 : 0.0);
}

Index edge_of(const int axis, Index position, const bool is_end) {
  return pixel_below(axis, centre_of(axis, position)) - kTapsBelow + (is_end ? kTaps : 0);
}

Reach filter_of(const int axis, Index position) {
  const Float centre = KIND == LINEAR ? max(centre_of(axis, position), 0) : centre_of(axis, position);
  const Index below = pixel_below(axis, centre);
  precise const Float fraction = centre - Float(below);
  const bool is_lone = kTaps == 2 && below == INPUTS - 1;
  return Reach(below - kTapsBelow, Index(is_lone ? 1 : kTaps), Real(is_lone ? Float(0) : clamp(fraction, 0, 1)), Real(1));
}

Real weight_of(Reach reach, Index number) {
#if IS_NEAREST
  return Real(1);
#else
  const Real near = number <= kTapsBelow ? reach.centre : 1 - reach.centre;
  return IS_CUBIC ? (number == 1 || number == 2 ? inner_lobe(near) : outer_lobe(near + 1)) : number == 0 ? 1 - reach.centre : reach.centre;
#endif
}

#if BACKWARD
Real share_of(const int axis, Index position, Index pixel) {
  if (IS_NEAREST) return Real(1);
  const Reach reach = filter_of(axis, position);
  Real share = Real(0);
  [[unroll]] for (int i = 0; i < kTaps; ++i) {
    share += clamp(reach.first + i, Index(0), INPUTS - 1) == pixel ? weight_of(reach, Index(i)) : Real(0);
  }
  return share;
}
#else
#define find_reach filter_of
Tap find_tap(const int axis, Index position, Reach reach, Index number) { return tap_at(reach.first + number, weight_of(reach, number)); }
#endif
#endif

#if BACKWARD
// The first output whose taps start, or end, beyond a pixel. The estimate is corrected by the forward pass's own
// rounding, so that the gradient is its exact transpose.
Index first_beyond(const int axis, Index pixel, const bool is_end) {
  const Float estimate = (Float(pixel + 1) - edge_shift(axis, is_end)) / max(STEP, 1e-20) - (IS_CENTRED ? 0.5 : 0.0);
  Index position = min(Index(ceil(clamp(estimate, 0, Float(OUTPUTS)))), OUTPUTS);
  [[dont_unroll]] while (all(bvec2(position > 0, edge_of(axis, position - 1, is_end) > pixel))) --position;
  [[dont_unroll]] while (all(bvec2(position < OUTPUTS, edge_of(axis, position, is_end) <= pixel))) ++position;
  return position;
}

Reach find_reach(const int axis, Index pixel) {
  return between(first_beyond(axis, pixel, true), (pixel == INPUTS - 1 ? OUTPUTS : first_beyond(axis, pixel, false)) - 1);
}

Tap find_tap(const int axis, Index pixel, Reach reach, Index number) {
  const Index position = min(reach.first + number, OUTPUTS - 1);
  return tap_at(position, share_of(axis, position, pixel));
}
#endif
