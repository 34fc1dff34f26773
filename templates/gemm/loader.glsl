// Reads a block of an operand, some lines by BK, with the whole workgroup. Rows and columns here are those of
// memory. Neighbouring threads take neighbouring chunks of VECTOR elements.
// Lines past the edge of the matrix repeat valid ones, which needs no branch; their results are never stored.

// Compile-time constants.
struct Block {
  bool k_contiguous;
  uint rows, columns;
  uint alignment;
};

#define MAKE_BLOCK(k_contiguous, lines, alignment) \
  Block(k_contiguous, k_contiguous ? lines : BK, k_contiguous ? BK : lines, alignment)
#define CHUNKS_PER_THREAD(lines) CEIL_DIV(lines * BK / VECTOR, THREADS)

uint rows_per_sweep(const Block block) { return THREADS * VECTOR / block.columns; }
uint chunk_row(const Block block, uint chunk) {
  return gl_LocalInvocationID.x / (block.columns / VECTOR) + chunk * rows_per_sweep(block);
}
uint chunk_column(const Block block) { return gl_LocalInvocationID.x % (block.columns / VECTOR) * VECTOR; }

// A small block leaves some threads with nothing to load.
bool has_chunk(const Block block, uint chunk) {
  return (chunk + 1) * rows_per_sweep(block) <= block.rows || chunk_row(block, chunk) < block.rows;
}

// If the block does not exist, it gives the chunk at the origin.
uvec4 fetch_chunk(const Block block, Operand operand, uint chunk, bool exists) {
  uint row = chunk_row(block, chunk), column = chunk_column(block);
  row = has_chunk(block, chunk) ? row : 0;
  row = block.k_contiguous ? min(row, operand.lines - 1) : row;
  column = block.k_contiguous || column < operand.lines ? column : 0;
  const Address at = advance(advance(operand.origin, column, exists ? BYTES : 0), row, exists ? operand.pitch : 0);
  return load_chunk(at, VECTOR, DTYPE, block.alignment);
}

// For a block of which only `k_left` > 0 values of k exist. The rest are zero.
uvec4 fetch_last_chunk(const Block block, Operand operand, uint chunk, uint k_left) {
  const uvec2 size = block.k_contiguous ? uvec2(operand.lines, k_left) : uvec2(k_left, operand.lines);
  const uint row = chunk_row(block, chunk), column = chunk_column(block);
  const Address at = advance(advance(operand.origin, column < size.y ? column : 0, BYTES), min(row, size.x - 1), operand.pitch);
  const uvec4 bits = load_chunk(at, VECTOR, DTYPE, block.alignment);
  return block.k_contiguous ? mask_chunk(bits, int(k_left) - int(column), DTYPE) : row < k_left ? bits : uvec4(0);
}
