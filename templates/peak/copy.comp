// Copies CHUNKS chunks of 16 bytes in each thread.

#include "common/prelude.glsl"
#include "common/address.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
  Address source, target;
  uint first_group;
} args;

void main() {
  const uint first = (args.first_group + gl_WorkGroupID.x) * THREADS * CHUNKS + gl_LocalInvocationID.x;
  uvec4 chunks[CHUNKS];
  [[unroll]] for (uint i = 0; i < CHUNKS; ++i) chunks[i] = Load16(advance(args.source, first, 16)).at[i * THREADS];
  [[unroll]] for (uint i = 0; i < CHUNKS; ++i) Store16(advance(args.target, first, 16)).at[i * THREADS] = chunks[i];
}
