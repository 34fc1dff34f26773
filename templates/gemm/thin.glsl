// A product with few rows or few columns, seen as a thin operand times a wide one. SWAP makes B the thin one.
// The wide operand is read once, and that is all that matters for speed.

#include "gemm/dense_result.glsl"

Operand thin_operand(Tile tile) { return SWAP == 1 ? operand_b(tile) : operand_a(tile); }
Operand wide_operand(Tile tile) { return SWAP == 1 ? operand_a(tile) : operand_b(tile); }

// A line past the edge repeats the last one, which needs no branch. Its results are dropped.
uint clamp_line(Operand operand, uint line) { return min(line, operand.lines - 1); }

void store_thin_result(Tile tile, uint thin_line, uint wide_line, float sum) {
  const uvec2 place = SWAP == 1 ? uvec2(wide_line, thin_line) : uvec2(thin_line, wide_line);
  store_result(tile.slab, tile.row + place.x, tile.column + place.y, sum);
}
