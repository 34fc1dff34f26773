// The total weight of each output's antialiasing filter along each axis, for the many threads that divide by it.

#include "window/taps.glsl"

void main() {
  [[unroll]] for (int axis = 3 - RANK; axis < 3; ++axis) {
    if (OWN_ITEM < OUTPUTS) {
      uvec4 total = uvec4(0);
      PUT_REAL(total, 0, 1, find_total(axis, OWN_ITEM));
      store_bytes(gain_at(axis, OWN_ITEM), total, REAL_SIZE, REAL_SIZE);
    }
  }
}
