// Each thread sends its own number through one keyed bijection, so nothing needs sorting. The numbers fill a grid, and a
// round of this Feistel network rotates each column, and then each row, by a hash of its index. Rotations, unlike
// exclusive ors, give odd permutations too. A number that lands on a spare cell goes through again.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "fill/philox.glsl"

BEGIN_ARGUMENTS {
  Address target;
  Index count;
  DRAW;
  uint column_bits, grid_rows, first_group;
} END_ARGUMENTS;

const uint kRounds = 12;

shared uvec4 round_keys[kRounds];

// Below `range`.
uint hashed(uint index, uvec2 key, uint range) {
  uint hash = (index + key.x) * 0x9e3779b1u, high, low;
  hash = (hash ^ hash >> 15 ^ key.y) * 0x85ebca6bu;
  umulExtended((hash ^ hash >> 13) * 0xc2b2ae35u, range, high, low);
  return high;
}

void main() {
  const uint thread = gl_LocalInvocationID.x, columns = 1u << args.column_bits;
  if (thread < kRounds) round_keys[thread] = philox(uvec4(thread, 0, args.offset_low, args.offset_high), uvec2(args.seed_low, args.seed_high));
  barrier();
  if (OWN_ITEM >= args.count) return;
  Index number = OWN_ITEM;
  uint row = uint(number >> args.column_bits), column = uint(number) & columns - 1;
  do {
    for (uint turn = 0; turn < kRounds; ++turn) {
      row += hashed(column, round_keys[turn].xy, args.grid_rows);
      row = min(row, row - args.grid_rows);
      column = column + hashed(row, round_keys[turn].zw, columns) & columns - 1;
    }
    number = Index(row) << args.column_bits | Index(column);
  } while (number >= args.count);
  WRITE(TARGET, args.target, OWN_ITEM, number)
}
