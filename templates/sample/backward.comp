// The gradient of the points. LANES threads share a point, take turns at its chunks, and add their sums in a fixed order.
// They are neighbours if the channels are, and else the threads of neighbouring points are.

#define OWN_ARGUMENTS Address image, values, grad_points, grad_mask; Index image_strides[2 + RANK], values_strides[3]
#include "sample/points.glsl"
#include "sample/taps.glsl"

const int kPoints = THREADS / LANES, kLaneStep = CHANNELS_LAST == 1 ? 1 : kPoints;

#if LANES > 1
shared Real4 shares[THREADS];
#endif

Real4 sum_chunks(Index plane, Index point, int lane) {
  const Index source = PLANE_OFFSET(image_strides, plane);
  const Index target = PLANE_OFFSET(values_strides, plane) + point * args.values_strides[2];
  Real4 sums = Real4(0);
  for (Index first_chunk = lane; 4 * first_chunk < args.channels; first_chunk += LANES * CHUNKS) {
    [[unroll]] for (int i = 0; i < CHUNKS; ++i) {
      const Index chunk = first_chunk + i * LANES;
      const bvec4 exists = lessThan(ivec4(0, 1, 2, 3), ivec4(min(args.channels - 4 * chunk, 4)));
      Real4 grads;
      READ_CHUNK(VALUES, grads, args.values, target, args.values_strides[1], chunk)
      grads = mix(Real4(0), grads, exists);
      FOR_EACH_TAP {
        Real4 pixels;
        READ_CHUNK(IMAGE, pixels, args.image, source + TAP_OFFSET, args.image_strides[1], chunk)
        const Real product = dot(grads, pixels);
        sums += (TAP_IS_INSIDE && exists.x ? product : 0) * TAP_SLOPES;
      }
    }
  }
  return sums;
}

void main() {
  const int thread = int(gl_LocalInvocationID.x), lane = thread / kLaneStep % LANES;
  const Index item = OWN_GROUP * kPoints + (CHANNELS_LAST == 1 ? thread / LANES : thread % kPoints);
  Index plane = min(item, args.count - 1);
  const Index point = peel(plane, args.point_count, args.point_reciprocal);
  Real4 sums = Real4(0);
#if INTERPOLATION != NEAREST
  const Point found = locate(plane, point);
  find_taps(found);
  sums = sum_chunks(plane, point, lane);
#if LANES > 1
  shares[thread] = sums;
  barrier();
  if (lane == 0) {
    for (int i = 1; i < LANES; ++i) sums += shares[thread + i * kLaneStep];
  }
#endif
  sums *= found.gain;
#endif
  if (lane == 0 && item < args.count) write_point_gradients(plane, point, sums);
}
