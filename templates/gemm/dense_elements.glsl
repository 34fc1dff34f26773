// Single elements of dense operands, for true_sums.glsl. `k` counts from the tile's first.

float element_a(Tile tile, uint row, uint k) { return load_element(locate(operand_a(tile), TRANS_A == 0, row - tile.row, k), 0, F32); }
float element_b(Tile tile, uint column, uint k) { return load_element(locate(operand_b(tile), TRANS_B == 1, column - tile.column, k), 0, F32); }
