// The total weight of each output's antialiasing filter along each axis, for the many threads that divide by it. A
// thread sums a filter, or a workgroup does if filters are wide.

#include "window/taps.glsl"

#if GAIN_LANES > 1
shared Float parts[RANK][THREADS];
#endif

void main() {
  const Index position = GAIN_LANES > 1 ? OWN_GROUP : OWN_ITEM;
  const int lane = int(gl_LocalInvocationID.x % GAIN_LANES);
  [[unroll]] for (int axis = 3 - RANK; axis < 3; ++axis) {
    if (position >= OUTPUTS) continue;
    Float total = sum_weights(axis, position, lane, GAIN_LANES);
#if GAIN_LANES > 1
    parts[SLOT(axis)][lane] = total;
    barrier();
    for (int i = 1; lane == 0 && i < GAIN_LANES; ++i) total += parts[SLOT(axis)][i];
#endif
    uvec4 bits = uvec4(0);
    PUT_REAL(bits, 0, 1, as_divisor(total));
    if (lane == 0) store_bytes(gain_at(axis, position), bits, REAL_SIZE, REAL_SIZE);
  }
}
