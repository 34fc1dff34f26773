// What an image's gradient is compared with. A thread for each channel of each point adds to the pixels of its taps, with
// integer atomics on DIGITS digits in fixed point. It sorts nothing.

#define OWN_ARGUMENTS Address image, values, digits; Index image_strides[2 + RANK], values_strides[3]
#include "sample/points.glsl"
#include "sample/taps.glsl"

layout(buffer_reference, buffer_reference_align = 4) buffer Digits { int at[]; };
#define DIGITS_OF(offset) Digits(element_at(args.digits, offset, 4 * DIGITS)).at

const float kBase = 1024;

void add(Index offset, Real rest) {
  for (int i = 0; i < DIGITS; ++i) {
    const int digit = int(rest * kBase);
    atomicAdd(DIGITS_OF(offset)[i], digit);
    rest = rest * kBase - digit;
  }
}

void main() {
  if (OWN_ITEM >= args.count) return;
#if STAGE == CLEAR
  for (int i = 0; i < DIGITS; ++i) DIGITS_OF(OWN_ITEM)[i] = 0;
#elif STAGE == ADD
  const Index point = OWN_ITEM % args.point_count, channel = OWN_ITEM / args.point_count % args.channels;
  const Index plane = OWN_ITEM / args.point_count / args.channels;
  const Point found = locate(plane, point);
  find_taps(found);
  const Index source = PLANE_OFFSET(values_strides, plane) + channel * args.values_strides[1] + point * args.values_strides[2];
  const Real grad = READ(VALUES, args.values, source) * found.at.w;
  FOR_EACH_TAP {
    if (TAP_IS_INSIDE) add(PLANE_OFFSET(image_strides, plane) + channel * args.image_strides[1] + TAP_OFFSET, grad * TAP_WEIGHT);
  }
#else
  Real sum = 0;
  for (int i = DIGITS - 1; i >= 0; --i) sum = (sum + DIGITS_OF(OWN_ITEM)[i]) * (1 / kBase);
  WRITE(IMAGE, args.image, OWN_ITEM, sum)
#endif
}
