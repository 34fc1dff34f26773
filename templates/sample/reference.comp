// What candidates are compared with: a thread for each point, which takes one channel at a time.

#define OWN_ARGUMENTS Address image, values, grad_points, grad_mask; Index image_strides[2 + RANK], values_strides[3]
#include "sample/points.glsl"
#include "sample/taps.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  const Index plane = OWN_ITEM / args.point_count, point = OWN_ITEM % args.point_count;
  const Point found = locate(plane, point);
  find_taps(found);
  Real4 gradients = Real4(0);
  for (Index channel = 0; channel < args.channels; ++channel) {
    const Index source = PLANE_OFFSET(image_strides, plane) + channel * args.image_strides[1];
    const Index target = PLANE_OFFSET(values_strides, plane) + channel * args.values_strides[1] + point * args.values_strides[2];
    Real4 sums = Real4(0);
    FOR_EACH_TAP {
      if (TAP_IS_INSIDE) sums += READ(IMAGE, args.image, source + TAP_OFFSET) * TAP_SLOPES;
    }
#if PASS == FORWARD
    WRITE(VALUES, args.values, target, sums.w * found.at.w)
#else
    if (INTERPOLATION != NEAREST) gradients += READ(VALUES, args.values, target) * sums;
#endif
  }
#if PASS == BACKWARD_POINTS
  write_point_gradients(plane, point, gradients * found.gain);
#endif
}
