// Reads a block of a dense operand.
// Lines past the edge of the matrix repeat valid ones, which needs no branch; their results are never stored.

#include "gemm/block.glsl"

// If the block does not exist, it gives the chunk at the origin.
uvec4 fetch_chunk(const Block block, Operand operand, uint chunk, bool exists) {
  uint row = chunk_row(block, chunk), column = chunk_column(block, chunk);
  row = has_chunk(block, chunk) ? row : 0;
  row = block.k_contiguous ? min(row, operand.lines - 1) : row;
  column = block.k_contiguous || column < operand.lines ? column : 0;
  const Address at = advance(advance(operand.origin, column, exists ? BYTES_OF_F32_OR_HALF(block.dtype) : 0), row, exists ? operand.pitch : 0);
  return load_chunk(at, block.vector, block.dtype, block.alignment);
}

// For a block of which only `k_left` > 0 values of k exist. The rest are zero.
uvec4 fetch_last_chunk(const Block block, Operand operand, uint chunk, uint k_left) {
  const uvec2 size = block.k_contiguous ? uvec2(operand.lines, k_left) : uvec2(k_left, operand.lines);
  const uint row = chunk_row(block, chunk), column = chunk_column(block, chunk);
  const Address at = advance(advance(operand.origin, column < size.y ? column : 0, BYTES_OF_F32_OR_HALF(block.dtype)), min(row, size.x - 1), operand.pitch);
  const uvec4 bits = load_chunk(at, block.vector, block.dtype, block.alignment);
  return block.k_contiguous ? mask_chunk(bits, int(k_left) - int(column), block.dtype) : row < k_left ? bits : uvec4(0);
}
