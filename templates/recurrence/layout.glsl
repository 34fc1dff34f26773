// Each step is a product of `vectors`, [sequences, DEPTH], with the `packed` weights, [columns, DEPTH], both padded with
// zeros. Forward, a vector is the hidden state, and a unit has WIDTH neighbouring columns, for its gates. Backward, a
// vector is the gates' gradients, and a unit has one column.
//
// Both are cut into tiles of lines, and each tile lies in the order in which a workgroup reads it, in chunks of four
// values of k. There are two copies of the vectors: a step reads one and writes the other.

#include "common/prelude.glsl"
#include "common/chunk.glsl"

#define VECTOR_DTYPE (IN_FRAGMENTS == 1 ? DTYPE : F32)

const uint kChunks = DEPTH / 4;  // of a line

// Within a tile of `lines`, of which a thread takes `run` neighbours.
uint chunk_in_tile(const uint lines, const uint run, uint line, uint chunk) {
#if IN_FRAGMENTS
  return (chunk / (FK / 4) * lines + line) * (FK / 4) + chunk % (FK / 4);
#else
  return ((chunk / SLICES * run + line % run) * SLICES + chunk % SLICES) * (lines / run) + line / run;
#endif
}

// These count the tiles of both directions.
Address weight_tile(Address packed, uint tile) { return advance(packed, tile, BN * DEPTH * BYTES_OF(DTYPE)); }
Address vector_tile(Address vectors, uint tiles, uint copy, uint tile) {
  return advance(vectors, copy * tiles + tile, BM * DEPTH * BYTES_OF(VECTOR_DTYPE));
}
