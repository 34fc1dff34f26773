// Where the points lie, and which pixels each takes. Axes count from x. A plane is a group of channels of one image, and
// has points of its own. Interpolation is separable: a point has TAPS neighbouring pixels on each axis.

#include "sample/channels.glsl"

// The window's sizes are the output's width and height, and the kernel's width.
#if IS_DEFORMED
#define POINT_LAYOUT                                                       \
  Address mask;                                                            \
  Index groups, groups_reciprocal, window_sizes[3], window_reciprocals[3]; \
  int window_strides[2], window_margins[2], window_dilations[2]
#else
#define POINT_LAYOUT Index points_strides[3]
#endif
#define POINT_ARGUMENTS                                 \
  Address points;                                       \
  POINT_LAYOUT;                                         \
  Index count, channels, point_count, point_reciprocal; \
  int sizes[RANK];                                      \
  uint first_group

BEGIN_ARGUMENTS {
  OWN_ARGUMENTS;
  POINT_ARGUMENTS;
} END_ARGUMENTS;

// Of a plane's first channel, in a tensor with these strides for images and channels.
Index plane_offset(Index plane, Index image_stride, Index channel_stride) {
#if IS_DEFORMED
  const Index group = peel(plane, args.groups, args.groups_reciprocal);
  return plane * image_stride + group * args.channels * channel_stride;
#else
  return plane * image_stride;
#endif
}
#define PLANE_OFFSET(strides, plane) plane_offset(plane, args.strides[0], args.strides[1])

struct Point {
  Real4 at;    // in pixels; w is the factor of its sample
  Real4 gain;  // the derivative of each coordinate by the number that it came from
};

#if IS_DEFORMED
// Each tap of the kernel has all its offsets in y, and then all in x.
Index coordinate_offset(Index plane, Index point, const int axis) {
  const Index row = divide(point, args.window_sizes[0], args.window_reciprocals[0]);
  const Index tap = divide(row, args.window_sizes[1], args.window_reciprocals[1]);
  return 2 * plane * args.point_count + point + (tap + 1 - axis) * args.window_sizes[0] * args.window_sizes[1];
}

Point locate(Index plane, Index point) {
  Point found = Point(Real4(0, 0, 0, 1), Real4(1));
  Index rest = point;
  ivec3 inner;
  [[unroll]] for (int i = 0; i < 3; ++i) inner[i] = int(peel(rest, args.window_sizes[i], args.window_reciprocals[i]));
  const ivec2 tap = ivec2(inner.z, rest);
  [[unroll]] for (int axis = 0; axis < 2; ++axis) {
    const int regular = inner[axis] * args.window_strides[axis] - args.window_margins[axis] + tap[axis] * args.window_dilations[axis];
    const Real x = Real(regular) + READ(POINTS, args.points, coordinate_offset(plane, point, axis));
    found.at[axis] = isinf(x) ? -2 : x;
  }
#if HAS_MASK
  found.at.w = READ(MASK, args.mask, plane * args.point_count + point);
  found.gain.xy = found.at.ww;
#endif
  return found;
}
#else
const float kMargin = ALIGNS_CORNERS == 1 ? 0 : 0.5;  // from the centre of the outer pixels to the image's edge

// Moves a coordinate into the image. The padded image is symmetric about its edges, and so is the cubic, so the few taps
// that are still outside need only one more reflection. A NaN goes to the first pixel.
void confine(inout Real x, inout Real gain, int size) {
  if (PADDING == REFLECTION) {
    const Real span = Real(size - ALIGNS_CORNERS), shifted = x + kMargin;
    precise Real phase = abs(shifted) - 2 * span * math_floor(math_quick_div(abs(shifted), 2 * span));
    phase += phase < 0 ? 2 * span : phase >= 2 * span ? -2 * span : 0;
    x = (phase > span ? 2 * span - phase : phase) - kMargin;
    gain = (shifted < 0) != (phase > span) ? -gain : gain;
  }
  const Real reach = INTERPOLATION != CUBIC ? 0 : PADDING == BORDER ? 1 : kMargin, last = size - 1 + reach;
  gain = x > -reach && x < last ? gain : 0;
  x = x > -reach ? min(x, last) : -reach;
}

Point locate(Index plane, Index point) {
  Point found = Point(Real4(0, 0, 0, 1), Real4(0));
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) {
    const Index offset = plane * args.points_strides[0] + point * args.points_strides[1] + axis * args.points_strides[2];
    Real gain = Real(args.sizes[axis] - ALIGNS_CORNERS) * 0.5;
    precise Real x = (READ(POINTS, args.points, offset) + 1) * gain - kMargin;
    // As in PyTorch on the CPU, a point at infinity that is not confined gives NaN in an image, but 0 in a volume.
    if (RANK == 3 && (PADDING == ZEROS || INTERPOLATION == CUBIC) && !math_is_finite(x)) x = -2;
    if (PADDING != ZEROS && (INTERPOLATION != CUBIC || math_is_finite(x))) confine(x, gain, args.sizes[axis]);
    found.at[axis] = x;
    found.gain[axis] = gain;
  }
  return found;
}
#endif

// It is at most `size`, and at least -TAPS. At those two, no tap is in the image.
int first_tap(Real x, int size) {
  const Real whole = INTERPOLATION == NEAREST ? math_round(x) : math_floor(x);
  return whole_between(whole - int(INTERPOLATION == CUBIC), -TAPS, size);
}

// The pixel of a tap. Where zeros surround the image, it may be outside.
int pixel_of(int tap, int size) {
  if (INTERPOLATION != CUBIC || PADDING == ZEROS) return tap;
  if (PADDING == REFLECTION) tap = tap < 0 ? ALIGNS_CORNERS - 1 - tap : tap >= size ? 2 * size - 1 - ALIGNS_CORNERS - tap : tap;
  return clamp(tap, 0, size - 1);
}

// The cubic is Keys', with a = -0.75.
Real4 weights_of(Real x) {
  if (INTERPOLATION == NEAREST) return Real4(1, 0, 0, 0);
  const Real t = x - math_floor(x), u = 1 - t;
  if (INTERPOLATION == LINEAR) return Real4(u, t, 0, 0);
  return Real4(-0.75 * t * u * u, (1.25 * t - 2.25) * t * t + 1, (1.25 * u - 2.25) * u * u + 1, -0.75 * u * t * t);
}

// The derivatives of the weights.
Real4 slopes_of(Real x) {
  if (INTERPOLATION != CUBIC) return Real4(-1, 1, 0, 0);
  const Real t = x - math_floor(x), u = 1 - t;
  return Real4(0.75 * (3 * t - 1) * u, (3.75 * t - 4.5) * t, (4.5 - 3.75 * u) * u, 0.75 * (1 - 3 * u) * t);
}
