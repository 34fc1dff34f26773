// The taps of a result along one axis. A backward pass lists the outputs that took a pixel, and so needs no atomics.
// Each kind defines find_reach and find_tap.

#include "window/operands.glsl"

struct Reach {
  Index first, count;
  Real centre;  // of a filter, from the first tap
  Real total;   // of the weights, where the sum is divided by it
};

struct Tap {
  Index position, within;
  Real weight;
  bool exists;
};

#define INPUTS ALONG(input_size, axis)
#define OUTPUTS ALONG(output_size, axis)

Reach between(Index first, Index last) { return Reach(first, last - first + 1, Real(0), Real(last - first + 1)); }
Tap tap_at(Index position, Real weight) { return Tap(position, Index(0), weight, true); }

#if INTERPOLATES
#include "window/filters.glsl"
#elif PADS
#include "window/pads.glsl"
#else
#include "window/pools.glsl"
#endif

Reach reach_of(const int axis, Index position) {
  if (HAS_AXIS(axis) && KEPT[axis] == 0) return find_reach(axis, position);
  return between(position, position);
}

// For any number. A tap that does not exist can still be loaded.
Tap tap_of(const int axis, Index position, Reach reach, Index number) {
  Tap tap = tap_at(position, Real(1));
  if (HAS_AXIS(axis) && KEPT[axis] == 0) {
    tap = find_tap(axis, position, reach, number);
    tap.position = clamp(tap.position, Index(0), SOURCE_SIZE(axis) - 1);
  }
  tap.exists = all(bvec2(tap.exists, number < reach.count));
  return tap;
}

bool all_exist(Tap z, Tap y, Tap x) { return all(bvec3(z.exists, y.exists, x.exists)); }
Index3 position_of(Tap z, Tap y, Tap x) { return Index3(z.position, y.position, x.position); }

Index source_offset(Tap z, Tap y, Tap x) {
  const Index3 position = position_of(z, y, x), within = Index3(z.within, y.within, x.within);
  return OFFSET(source_strides, SOURCE_AXES - RANK, position) + OFFSET(source_strides, 2, within);
}

// What a sum is divided by.
#define DIVIDES (HAS_DIVISOR || !BACKWARD && (KIND == AVERAGE || KIND == AREA || ANTIALIASES))
#if HAS_DIVISOR
#define DIVISOR(z, y, x) args.divisor
#else
#define DIVISOR(z, y, x) (z.total * y.total * x.total)
#endif
