// Matrix instructions alone: each of SIDE fragments of A times each of SIDE of B, again and again, in registers.

#include "common/prelude.glsl"
#include "common/address.glsl"
#include "common/matrix_types.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
  Address source, target;
  uint turns;
} args;

#ifndef INTERFACE_ONLY
#include "gemm/fragment.glsl"

layout(buffer_reference, buffer_reference_align = 16) buffer Chunks { uvec4 at[]; };

void main() {
  FragmentA a[SIDE];
  FragmentB b[SIDE];
  FragmentC sums[SIDE * SIDE];
  [[unroll]] for (uint i = 0; i < SIDE; ++i) {
    coopMatLoad(a[i], Chunks(args.source).at, i * FM * FK / 8, FK / 8, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(b[i], Chunks(args.source).at, (SIDE * FM + i * FN) * FK / 8, FN / 8, gl_CooperativeMatrixLayoutRowMajor);
  }
  [[unroll]] for (uint i = 0; i < SIDE * SIDE; ++i) sums[i] = FragmentC(0);
  [[dont_unroll]] for (uint turn = 0; turn < args.turns; ++turn) {
    [[unroll]] for (uint i = 0; i < STEPS * SIDE * SIDE; ++i) {
      sums[i % (SIDE * SIDE)] = coopMatMulAdd(a[i / SIDE % SIDE], b[i % SIDE], sums[i % (SIDE * SIDE)]);
    }
  }
  [[unroll]] for (uint i = 1; i < SIDE * SIDE; ++i) sums[0] += sums[i];
  const uint subgroup = gl_WorkGroupID.x * (THREADS / SUBGROUP) + gl_SubgroupID;
  coopMatStore(sums[0], Chunks(args.target).at, subgroup * FM * FN / 4, FN / 4, gl_CooperativeMatrixLayoutRowMajor);
}
#endif
