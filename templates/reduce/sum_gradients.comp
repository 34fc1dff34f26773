// Adds the copies of the gradients that reduce/gradients.glsl left, in a fixed order.
// A workgroup takes COLUMNS parameters, and its THREADS / COLUMNS lanes take turns over the copies.

#include "common/prelude.glsl"
#include "common/element.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
  Address partials, first, second;
  uint copies, parameters, first_group;
} args;

layout(buffer_reference, buffer_reference_align = 8) readonly buffer Pairs { Real2 at[]; };

const uint kLanes = THREADS / COLUMNS, kLoads = 8;
shared Real2 sums[kLanes][COLUMNS];

void main() {
  const uint lane = gl_LocalInvocationID.x / COLUMNS, own = gl_LocalInvocationID.x % COLUMNS;
  const uint column = (args.first_group + gl_WorkGroupID.x) * COLUMNS + own;
  Real2 sum = Real2(0);
  for (uint first = lane; first < args.copies; first += kLoads * kLanes) {
    [[unroll]] for (uint i = 0; i < kLoads; ++i) {
      const uint copy = first + i * kLanes;
      const Real2 pair = Pairs(args.partials).at[min(copy, args.copies - 1) * args.parameters + min(column, args.parameters - 1)];
      sum += mix(Real2(0), pair, bvec2(copy < args.copies));
    }
  }
  sums[lane][own] = sum;
  barrier();
  if (lane > 0 || column >= args.parameters) return;
  [[unroll]] for (uint i = 1; i < kLanes; ++i) sum += sums[i][own];
  uvec4 bits = uvec4(0);
  PUT_FIRST(bits, 0, 1, sum.x);
  if (HAS_FIRST == 1) store_bytes(advance(args.first, column, SIZE_FIRST), bits, SIZE_FIRST, SIZE_FIRST);
  bits = uvec4(0);
  PUT_SECOND(bits, 0, 1, sum.y);
  if (HAS_SECOND == 1) store_bytes(advance(args.second, column, SIZE_SECOND), bits, SIZE_SECOND, SIZE_SECOND);
}
