#include "vktune/arguments.glsl"

layout(local_size_x = LANES, local_size_y = ROWS) in;

shared float sums[ROWS][LANES];

void main() {
  const uint lane = gl_LocalInvocationID.x;
  const uint slot = gl_LocalInvocationID.y;
  const uint row = GROUP_INDEX * ROWS + slot;
  // Threads past the last row have no work, but must reach the barriers.
  const uint columns = row < args.rows ? args.columns : 0;

  float sum = 0;
  for (uint i = lane; i < columns; i += LANES) {
    const float x = load_x(row * columns + i);
    sum += x * x;
  }
  sums[slot][lane] = sum;
  barrier();
  for (uint step = LANES / 2; step > 0; step /= 2) {
    if (lane < step) sums[slot][lane] += sums[slot][lane + step];
    barrier();
  }

  const float factor = args.norm / max(sqrt(sums[slot][0]), 1e-12);
  for (uint i = lane; i < columns; i += LANES) store_y(row * columns + i, factor * load_x(row * columns + i));
}
