// Fills an input with random values that the host can compute too.

#include "verify/elements.glsl"

layout(push_constant) uniform Arguments {
  Address data;
  uint count, seed, first_group;
  float centre, radius, share, level, step;
} args;

void main() {
  FOR_EACH_ELEMENT(i) {
    const uvec4 element = random_element(args.seed + i, args.centre, args.radius, args.share, args.level, args.step);
    store_bytes(advance(args.data, i, SIZE_DATA), element, SIZE_DATA, SIZE_DATA);
  }
}
