// A thread has one point and CHUNKS chunks. LANES neighbouring threads share the point, and together have a slab of the
// channels. Threads then follow the points, so that those which run together read the same few channels.

#define OWN_ARGUMENTS Address image, values; Index image_strides[2 + RANK], values_strides[3], slabs, slabs_reciprocal
#include "sample/points.glsl"
#include "sample/taps.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  Index plane = OWN_GROUP * (THREADS / LANES) + int(gl_LocalInvocationID.x / LANES);
  const Index point = peel(plane, args.point_count, args.point_reciprocal);
  const Index first_chunk = peel(plane, args.slabs, args.slabs_reciprocal) * (LANES * CHUNKS) + int(gl_LocalInvocationID.x % LANES);
  const Index source = PLANE_OFFSET(image_strides, plane);
  const Point found = locate(plane, point);
  find_taps(found);

  Real4 sums[CHUNKS];
  [[unroll]] for (int i = 0; i < CHUNKS; ++i) sums[i] = Real4(0);
  FOR_EACH_TAP {
    [[unroll]] for (int i = 0; i < CHUNKS; ++i) {
      Real4 pixels;
      READ_CHUNK(IMAGE, pixels, args.image, source + TAP_OFFSET, args.image_strides[1], first_chunk + i * LANES)
      sums[i] += TAP_WEIGHT * chunk_or_zero(TAP_IS_INSIDE, pixels);
    }
  }
  const Index target = PLANE_OFFSET(values_strides, plane) + point * args.values_strides[2];
  [[unroll]] for (int i = 0; i < CHUNKS; ++i) {
    const Real4 result = sums[i] * found.at.w;
    WRITE_CHUNK(VALUES, args.values, target, args.values_strides[1], first_chunk + i * LANES, result)
  }
}
