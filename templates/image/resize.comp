// Separable filters: 0 is nearest, 1 bilinear, 2 bilinear with aligned corners, and 3 area. The backward pass sums the
// outputs that a pixel reaches, and so needs no atomics.

#include "image/pixels.glsl"

BEGIN_ARGUMENTS {
  PIXELS;
  Real steps[2];  // input pixels for an output pixel
} END_ARGUMENTS;

// The inputs of an output along one axis. The first has a weight of its own.
struct Reach {
  int first, last;
  Real first_weight, weight;
};

Reach reach_of(const int axis, int position) {
  const int inputs = args.input_size[axis], outputs = args.output_size[axis];
#if FILTER == 3
  const Index start = Index(position) * inputs;
  const int first = int(start / outputs), last = int((start + inputs - 1) / outputs);
  return Reach(first, last, Real(1) / (last - first + 1), Real(1) / (last - first + 1));
#else
  precise const Real centre = FILTER == 1 ? max(args.steps[axis] * (position + 0.5) - 0.5, 0) : args.steps[axis] * position;
  const int first = int(min(centre, Real(inputs - 1))), last = FILTER == 0 ? first : min(first + 1, inputs - 1);
  const Real fraction = last == first ? 0 : centre - first;
  return Reach(first, last, 1 - fraction, fraction);
#endif
}

Real weight_of(Reach reach, int pixel) { return pixel == reach.first ? reach.first_weight : reach.weight; }

// The first and last output that may reach a pixel, with some to spare.
ivec2 outputs_near(const int axis, int pixel) {
  const Real last = Real(args.output_size[axis] - 1), density = 1 / max(args.steps[axis], 1e-30);
  const Real2 ends = clamp(Real2((pixel - 1.5) * density - 2, (pixel + 1.5) * density + 2), 0, last);
  return ivec2(ends.x, pixel == args.input_size[axis] - 1 ? last : ends.y);
}

void main() {
  FIND_ELEMENT(at);
  Real sum = 0;
#if BACKWARD
  const ivec2 rows = outputs_near(0, at.z), columns = outputs_near(1, at.w);
  for (int y = rows.x; y <= rows.y; ++y) {
    const Reach down = reach_of(0, y);
    if (at.z < down.first || at.z > down.last) continue;
    for (int x = columns.x; x <= columns.y; ++x) {
      const Reach across = reach_of(1, x);
      if (at.w < across.first || at.w > across.last) continue;
      const ivec2 pixel = min(ivec2(y, x), PAIR(output_size) - 1);
      sum += weight_of(down, at.z) * weight_of(across, at.w) * READ(SOURCE, args.source, OFFSET(source_strides, at, pixel));
    }
  }
#else
  const Reach down = reach_of(0, at.z), across = reach_of(1, at.w);
  for (int y = down.first; y <= down.last; ++y) {
    Real row = 0;
    for (int x = across.first; x <= across.last; ++x) {
      const ivec2 pixel = min(ivec2(y, x), PAIR(input_size) - 1);
      row += weight_of(across, x) * READ(SOURCE, args.source, OFFSET(source_strides, at, pixel));
    }
    sum += weight_of(down, y) * row;
  }
#endif
  WRITE(TARGET, args.target, OFFSET(target_strides, at, at.zw), sum)
}
