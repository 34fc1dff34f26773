// Padding. An output copies at most one pixel.

#define BEFORE ALONG(padding, axis)

#if !BACKWARD
Reach find_reach(const int axis, Index position) {
  const Index last = INPUTS - 1;
  Index pixel = position - BEFORE;
  if (KIND == CONSTANT) return between(max(pixel, Index(0)), min(pixel, last));
  if (KIND == REFLECT) pixel = last - abs(last - abs(pixel));
  if (KIND == CIRCULAR) pixel += pixel < 0 ? INPUTS : pixel > last ? -INPUTS : Index(0);
  return between(pixel, pixel);
}

Tap find_tap(const int axis, Index position, Reach reach, Index number) { return tap_at(reach.first, Real(1)); }

#elif KIND == REFLECT || KIND == CIRCULAR
// A pixel has up to three copies: before the image, in it, and after it.
Index3 copies_of(const int axis, Index pixel) {
  return BEFORE + (KIND == REFLECT ? Index3(-pixel, pixel, 2 * (INPUTS - 1) - pixel) : pixel + Index3(-1, 0, 1) * INPUTS);
}

Reach find_reach(const int axis, Index pixel) {
  const Index3 copies = copies_of(axis, pixel);
  const ivec3 early = ivec3(lessThan(copies, Index3(0))), late = ivec3(greaterThanEqual(copies, Index3(OUTPUTS)));
  // An edge is its own reflection.
  return between(Index(max(early.x + early.y + early.z, int(copies.x == copies.y))),
                 Index(2 - max(late.x + late.y + late.z, int(copies.z == copies.y))));
}

Tap find_tap(const int axis, Index pixel, Reach reach, Index number) {
  const Index3 copies = copies_of(axis, pixel);
  const Index which = reach.first + number;
  return tap_at(which == 0 ? copies.x : which == 1 ? copies.y : copies.z, Real(1));
}

#else
Reach find_reach(const int axis, Index pixel) {
  const bool spreads = KIND == REPLICATE;
  return between(spreads && pixel == 0 ? Index(0) : max(pixel + BEFORE, Index(0)),
                 spreads && pixel == INPUTS - 1 ? OUTPUTS - 1 : min(pixel + BEFORE, OUTPUTS - 1));
}

Tap find_tap(const int axis, Index pixel, Reach reach, Index number) { return tap_at(reach.first + number, Real(1)); }
#endif
