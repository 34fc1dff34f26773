// The second pass of split-K. It adds the partial sums in a fixed order, so results are the same on every run.
// A thread owns four neighbours in a row of C.

#include "common/prelude.glsl"
#include "common/chunk.glsl"

layout(local_size_x = 64) in;

layout(push_constant) uniform Arguments {
  Address partials, result, bias;
  Address stride_result;
  uint m, n, ld_partials, ld_result, splits, quads, first_group;
  float alpha, beta;
} args;

#define BYTES BYTES_OF(DTYPE)
#include "gemm/epilogue.glsl"

void main() {
  const uint quad = (args.first_group + gl_WorkGroupID.x) * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
  if (quad >= args.quads) return;
  const uint per_row = args.ld_partials / 4, per_slab = args.m * per_row;
  const uint matrix = quad / per_slab, in_slab = quad % per_slab;
  Load16 first = Load16(advance(args.partials, matrix * args.splits * per_slab + in_slab, 16));

  // Eight loads are in flight at once.
  vec4 sum = vec4(0);
  for (uint split = 0; split < args.splits; split += 8) {
    vec4 terms[8];
    [[unroll]] for (uint i = 0; i < 8; ++i) {
      terms[i] = split + i < args.splits ? uintBitsToFloat(first.at[(split + i) * per_slab]) : vec4(0);
    }
    [[unroll]] for (uint i = 0; i < 8; ++i) sum += terms[i];
  }
  store_quad(matrix, in_slab / per_row, in_slab % per_row * 4, sum);
}
