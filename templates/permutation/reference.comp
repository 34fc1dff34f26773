// What candidates are compared with: a thread for each number, which makes its own keys.

#include "permutation/network.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  uvec2 cell = cell_of(OWN_ITEM);
  do {
    for (uint turn = 0; turn < kRounds; ++turn) cell = rotated(cell, key_of(turn));
  } while (number_of(cell) >= args.count);
  WRITE(TARGET, args.target, OWN_ITEM, number_of(cell))
}
