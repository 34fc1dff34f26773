// Separable filters. The backward pass sums the outputs that a pixel reaches, and so needs no atomics.

#include "image/pixels.glsl"

BEGIN_ARGUMENTS {
  PIXELS;
  Real steps[2];  // input pixels for an output pixel
} END_ARGUMENTS;

#include "image/filters.glsl"

// The first and last output that may reach a pixel, with some to spare.
ivec2 outputs_near(const int axis, int pixel) {
  if (args.input_size[axis] == args.output_size[axis] && args.steps[axis] == 1) return ivec2(pixel);
  const Real last = Real(args.output_size[axis] - 1), density = 1 / max(args.steps[axis], 1e-30), far = radius_of(axis) + 0.5;
  const Real2 ends = clamp(Real2((pixel - far) * density - 2, (pixel + far) * density + 2), 0, last);
  return ivec2(ends.x, pixel == args.input_size[axis] - 1 ? last : ends.y);
}

// Returns whether an output takes a pixel at all.
bool find_share(const int axis, int position, int pixel, out Real share) {
  const Reach reach = reach_of(axis, position);
  const int first = pixel == 0 ? reach.first : max(reach.first, pixel);
  const int last = pixel == args.input_size[axis] - 1 ? reach.last : min(reach.last, pixel);
  share = 0;
  for (int tap = first; tap <= last; ++tap) share += weight_of(axis, reach, tap);
  return first <= last;
}

void main() {
  FIND_ELEMENT(at, OWN_ITEM);
  Real sum = 0;
#if BACKWARD
  const ivec2 rows = outputs_near(0, at.z), columns = outputs_near(1, at.w);
  for (int y = rows.x; y <= rows.y; ++y) {
    Real down, across;
    if (!find_share(0, y, at.z, down)) continue;
    for (int x = columns.x; x <= columns.y; ++x) {
      if (!find_share(1, x, at.w, across)) continue;
      const ivec2 pixel = min(ivec2(y, x), PAIR(output_size) - 1);
      sum += down * across * READ(SOURCE, args.source, OFFSET(source_strides, at, pixel));
    }
  }
#else
  const Reach down = reach_of(0, at.z), across = reach_of(1, at.w);
  for (int y = down.first; y <= down.last; ++y) {
    Real row = 0;
    for (int x = across.first; x <= across.last; ++x) {
      const ivec2 pixel = clamp(ivec2(y, x), ivec2(0), PAIR(input_size) - 1);
      row += weight_of(1, across, x) * READ(SOURCE, args.source, OFFSET(source_strides, at, pixel));
    }
    sum += weight_of(0, down, y) * row;
  }
#endif
  WRITE(TARGET, args.target, OFFSET(target_strides, at, at.zw), sum)
}
