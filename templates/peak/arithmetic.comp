// CHAINS independent chains of multiply-adds in each thread. The host gives factors that make the result a count of them.

#include "common/prelude.glsl"
#include "common/address.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
  Address source, target;
  uint turns;
} args;

void main() {
  const vec2 factors = uintBitsToFloat(Load8(args.source).at[0]);
  float values[CHAINS];
  [[unroll]] for (uint i = 0; i < CHAINS; ++i) values[i] = gl_LocalInvocationID.x + i;
  [[dont_unroll]] for (uint turn = 0; turn < args.turns; ++turn) {
    [[unroll]] for (uint step = 0; step < STEPS; ++step) {
      [[unroll]] for (uint i = 0; i < CHAINS; ++i) values[i] = fma(values[i], factors.x, factors.y);
    }
  }
  float sum = 0;
  [[unroll]] for (uint i = 0; i < CHAINS; ++i) sum += values[i];
  Store4(args.target).at[gl_GlobalInvocationID.x] = floatBitsToUint(sum);
}
