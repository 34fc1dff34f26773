// Which inputs an output takes along one axis, and their weights.

#define IS_NEAREST (FILTER == NEAREST || FILTER == NEAREST_EXACT)
#define IS_AREA (FILTER == AREA)
#define IS_CUBIC (FILTER == BICUBIC || FILTER == BICUBIC_ALIGNED)
#define IS_ALIGNED (FILTER == BILINEAR_ALIGNED || FILTER == BICUBIC_ALIGNED)
#define IS_WIDENED (ANTIALIASES == 1 && !IS_NEAREST && !IS_AREA)

// Taps beyond the image take its edge. The centre counts from the first tap.
struct Reach {
  int first, last;
  Real centre, gain;
};

Real width_of(const int axis) { return IS_WIDENED ? max(args.steps[axis], 1) : 1; }
Real radius_of(const int axis) { return (IS_CUBIC ? 2 : 1) * width_of(axis); }

Real weight_of(const int axis, Reach reach, int tap) {
  if (IS_NEAREST || IS_AREA) return reach.gain;
  const Real x = abs(Real(tap - reach.first) - reach.centre) / width_of(axis);
  if (!IS_CUBIC) return max(1 - x, 0) * reach.gain;
  const Real a = IS_WIDENED ? -0.5 : -0.75;  // Keys's parameter
  return (x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0) * reach.gain;
}

Reach widened_reach(const int axis, int position) {
  precise const Real middle = args.steps[axis] * (position + 0.5);
  const Real inputs = Real(args.input_size[axis]);
  const int first = int(clamp(middle - radius_of(axis) + 0.5, 0, inputs - 1));
  Reach reach = Reach(first, int(min(middle + radius_of(axis) + 0.5, inputs)) - 1, middle - 0.5 - first, 1);
  Real total = 0;
  for (int tap = reach.first; tap <= reach.last; ++tap) total += weight_of(axis, reach, tap);
  reach.gain = total == 0 ? 0 : 1 / total;
  return reach;
}

Reach reach_of(const int axis, int position) {
  const int inputs = args.input_size[axis], outputs = args.output_size[axis];
  if (inputs == outputs && args.steps[axis] == 1) return Reach(position, position, 0, 1);
  if (IS_WIDENED) return widened_reach(axis, position);
  if (IS_AREA) {
    const Index start = Index(position) * inputs;
    const int first = int(start / outputs), last = int((start + inputs - 1) / outputs);
    return Reach(first, last, 0, Real(1) / (last - first + 1));
  }
  precise Real centre = args.steps[axis] * (FILTER == NEAREST || IS_ALIGNED ? Real(position) : position + Real(0.5));
  if (!IS_NEAREST && !IS_ALIGNED) centre = IS_CUBIC ? centre - 0.5 : max(centre - 0.5, 0);
  // PyTorch rounds to f32 here, whatever the dtype.
  const int below = min(int(floor(min(float(centre), float(inputs)))), inputs - 1);
  const Real fraction = clamp(centre - below, 0, 1);
  if (IS_CUBIC) return Reach(below - 1, below + 2, fraction + 1, 1);
  return IS_NEAREST || below == inputs - 1 ? Reach(below, below, 0, 1) : Reach(below, below + 1, fraction, 1);
}
