// Each number goes through one keyed bijection, so nothing needs sorting. The numbers fill a grid, and a round of this
// Feistel network rotates each column, and then each row, by a hash of its index. Rotations, unlike exclusive ors, give
// odd permutations too. A number that lands on a spare cell goes through again.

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

uvec4 key_of(uint turn) { return philox(uvec4(turn, 0, args.offset_low, args.offset_high), uvec2(args.seed_low, args.seed_high)); }

// Below `range`.
uint hashed(uint index, uvec2 key, uint range) {
  uint hash = (index + key.x) * 0x9e3779b1u, high, low;
  hash = (hash ^ hash >> 15 ^ key.y) * 0x85ebca6bu;
  umulExtended((hash ^ hash >> 13) * 0xc2b2ae35u, range, high, low);
  return high;
}

// A cell is its column and its row.
uvec2 cell_of(Index number) { return uvec2(uint(number) & (1u << args.column_bits) - 1, number >> args.column_bits); }
Index number_of(uvec2 cell) { return Index(cell.y) << args.column_bits | Index(cell.x); }

uvec2 rotated(uvec2 cell, uvec4 key) {
  const uint columns = 1u << args.column_bits;
  cell.y += hashed(cell.x, key.xy, args.grid_rows);
  cell.y = min(cell.y, cell.y - args.grid_rows);
  cell.x = cell.x + hashed(cell.y, key.zw, columns) & columns - 1;
  return cell;
}
