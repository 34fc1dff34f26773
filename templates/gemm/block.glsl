// How the whole workgroup shares out a block of an operand, some lines by BK. Rows and columns here are those of
// memory. Neighbouring threads take neighbouring chunks.

// Compile-time constants.
struct Block {
  bool k_contiguous;
  uint rows, columns;
  uint vector, alignment, dtype;
};

#define MAKE_BLOCK(k_contiguous, lines, vector, alignment, dtype) \
  Block(k_contiguous, k_contiguous ? lines : BK, k_contiguous ? BK : lines, vector, alignment, dtype)

uint chunks_per_row(const Block block) { return block.columns / block.vector; }

// The sweeps of the workgroup after which a thread is back in its column.
uint period(const Block block) { return THREADS % chunks_per_row(block) == 0 ? 1 : 3; }
uint place_in_period(const Block block, uint chunk) { return gl_LocalInvocationID.x + chunk % period(block) * THREADS; }

uint chunk_row(const Block block, uint chunk) {
  const uint width = chunks_per_row(block), at_once = CEIL_DIV(8, width);
  uint row = place_in_period(block, chunk) / width;
  // Eight threads store at once. Short rows at an odd pitch share no bank if they are `width` rows apart.
  if ((width == 2 || width == 4) && THREADS % (8 * width) == 0) {
    row = row / 8 * 8 + row % at_once * width + row % 8 / at_once;
  }
  return row + chunk / period(block) * (period(block) * THREADS / width);
}

uint chunk_column(const Block block, uint chunk) { return place_in_period(block, chunk) % chunks_per_row(block) * block.vector; }

// A small block leaves some threads with nothing to load.
bool has_chunk(const Block block, uint chunk) {
  return (chunk + 1) * THREADS <= block.rows * chunks_per_row(block) || chunk_row(block, chunk) < block.rows;
}
