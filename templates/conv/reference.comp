// What candidates are compared with: the defining sum, with Kahan's compensation, stored as f32. A thread has one
// pixel of one channel, and for the gradient of weights a workgroup has SIDE neighbouring weights of one tap.

#include "conv/geometry.glsl"

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  Address source, weights, target;
  int positions;
  uint first_group;
  GEOMETRY
} END_ARGUMENTS;

#include "conv/images.glsl"

shared float lane_sums[THREADS];
precise float sum = 0, lost = 0;

void add(Address one, Index one_offset, Address other, Index other_offset) {
  precise float term = load_element(element_at(one, one_offset, BYTES_OF(DTYPE)), 0, DTYPE) *
                       load_element(element_at(other, other_offset, BYTES_OF(DTYPE)), 0, DTYPE) + lost;
  precise float total = sum + term;
  lost = term - (total - sum);
  sum = total;
}

void main() {
  const uint id = args.first_group + gl_WorkGroupID.x;
#if PASS == BACKWARD_WEIGHT
  const ivec3 tap = unflatten(int(id % kTaps), kKernel);
  const uint filters = args.groups * args.width * args.depth, wanted = id / kTaps * SIDE + gl_LocalInvocationID.x % SIDE;
  const int source_channel = int(min(wanted, filters - 1) % args.depth), channel = int(min(wanted, filters - 1) / args.depth);
  for (int pixel = int(gl_LocalInvocationID.x / SIDE); pixel < args.positions; pixel += THREADS / SIDE) {
    int image = pixel;
    const ivec3 position = take_position(image), from = position * kStride + tap * kDilation - kPadding;
    if (!is_inside(from, SIZE_OF(source))) continue;
    add(args.target, target_offset(image, channel, position), args.source, source_offset(image, channel / args.width * args.depth + source_channel, from));
  }
  lane_sums[gl_LocalInvocationID.x] = sum;
  barrier();
  if (gl_LocalInvocationID.x >= SIDE || wanted >= filters) return;
  for (int lane = SIDE; lane < THREADS; lane += SIDE) sum += lane_sums[lane + gl_LocalInvocationID.x];
  store_piece(element_at(args.weights, weight_offset(0, channel, source_channel, tap, CHANNELS_LAST == 1), 4), 0, floatBitsToUint(sum), 4);
#else
  const uint channels = args.groups * args.width;
  const int channel = int(id % channels), group = channel / args.width;
  int image = int(id / channels * THREADS + gl_LocalInvocationID.x);
  if (image >= args.positions) return;
  const ivec3 position = take_position(image);
  for (int i = 0; i < kTaps; ++i) {
    const ivec3 tap = unflatten(i % kTaps, kKernel), distance = position + kPadding - tap * kDilation;
    const ivec3 from = PASS == BACKWARD_DATA ? distance / kStride : position * kStride + tap * kDilation - kPadding;
    if (!is_inside(from, SIZE_OF(source)) || (PASS == BACKWARD_DATA && from * kStride != distance)) continue;
    for (int j = 0; j < args.depth; ++j) {
      const Index weight = weight_offset(group, channel % args.width, min(j, args.depth - 1), tap, CHANNELS_LAST == 1);
      add(args.weights, weight, args.source, source_offset(image, group * args.depth + j, from));
    }
  }
  store_piece(element_at(args.target, target_offset(image, channel, position), 4), 0, floatBitsToUint(sum), 4);
#endif
}
