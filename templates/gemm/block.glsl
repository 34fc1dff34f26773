// How the whole workgroup shares out a block of an operand, some lines by BK. Rows and columns here are those of
// memory. Neighbouring threads take neighbouring chunks.

// Compile-time constants.
struct Block {
  bool k_contiguous;
  uint rows, columns;
  uint vector, alignment;
};

#define MAKE_BLOCK(k_contiguous, lines, vector, alignment) \
  Block(k_contiguous, k_contiguous ? lines : BK, k_contiguous ? BK : lines, vector, alignment)

uint rows_per_sweep(const Block block) { return THREADS * block.vector / block.columns; }
uint chunk_row(const Block block, uint chunk) {
  return gl_LocalInvocationID.x / (block.columns / block.vector) + chunk * rows_per_sweep(block);
}
uint chunk_column(const Block block) { return gl_LocalInvocationID.x % (block.columns / block.vector) * block.vector; }

// A small block leaves some threads with nothing to load.
bool has_chunk(const Block block, uint chunk) {
  return (chunk + 1) * rows_per_sweep(block) <= block.rows || chunk_row(block, chunk) < block.rows;
}
