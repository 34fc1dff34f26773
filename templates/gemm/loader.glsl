// Reads a block of an operand, some lines by BK, with the whole workgroup. Rows and columns here are those of
// memory. Neighbouring threads take neighbouring chunks of VECTOR elements, and what lies outside the matrix is zero.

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

// Moves the origin from the block's corner to this thread's first chunk.
Operand for_this_thread(const Block block, Operand operand) {
  operand.origin = locate(operand, true, chunk_row(block, 0), chunk_column(block));
  return operand;
}

uvec4 fetch_interior(const Block block, Operand operand, uint chunk) {
  if (!has_chunk(block, chunk)) return uvec4(0);
  const Address at = advance(operand.origin, chunk * rows_per_sweep(block), operand.pitch);
  return load_chunk(at, VECTOR, DTYPE, block.alignment);
}

uvec4 fetch_edge(const Block block, Operand operand, uint chunk, int k_left) {
  const int rows = min(block.k_contiguous ? operand.lines : k_left, int(block.rows));
  const int columns = block.k_contiguous ? k_left : operand.lines;
  const int valid = int(chunk_row(block, chunk)) < rows ? columns - int(chunk_column(block)) : 0;
  const Address at = advance(operand.origin, chunk * rows_per_sweep(block), operand.pitch);
  return load_edge_chunk(at, valid, VECTOR, DTYPE, block.alignment);
}
