#version 460
#include "vktune/arguments.glsl"

layout(local_size_x = THREADS) in;

layout(buffer_reference) buffer Floats { float at[]; };

void main() {
  const uint i = GROUP_INDEX * THREADS + gl_LocalInvocationID.x;
  if (i >= args.places) return;
  if (SCALES == 0) Floats(args.found).at[i] = load_table(uint(load_index(i)));
  if (SCALES == 1) store_y(i, args.gain * Floats(args.found).at[i]);
}
