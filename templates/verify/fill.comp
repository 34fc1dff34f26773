// Fills an input with random values that the host can compute too.

#include "verify/elements.glsl"

layout(push_constant) uniform Arguments {
  Address data;
  uint count, seed, first_group;
} args;

void main() {
  FOR_EACH_ELEMENT(i) store_bits(args.data, i, random_bits(args.seed + i), DTYPE);
}
