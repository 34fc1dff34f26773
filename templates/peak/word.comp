// The least that a kernel can do.

#include "common/prelude.glsl"
#include "common/address.glsl"

layout(local_size_x = 1) in;

layout(push_constant) uniform Arguments {
  Address target;
  uint word;
} args;

void main() { Store4(args.target).at[0] = args.word; }
