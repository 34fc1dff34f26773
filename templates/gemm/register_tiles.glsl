// A register-tiled product, for any device and dtype. All arithmetic is f32.
// The including kernel gives the arguments, the loader and the epilogue.
//
//   workgroup   BM x BN of C, from BK-deep blocks of A and B that shared memory holds as f32, one row for each k
//   cluster     LANES_M x LANES_N threads, about a subgroup, whose reads of shared memory broadcast
//   thread      TM x TN sums, in 4 x 4 pieces that interleave with those of the rest of its cluster

// Padding spreads the transposing writes of a K-contiguous operand over the banks.
const uint kPitchA = BM / 4 + (TRANS_A == 0 ? PAD : 0), kPitchB = BN / 4 + (TRANS_B == 1 ? PAD : 0);
const uint kStartB = BK * kPitchA, kStageSize = kStartB + BK * kPitchB;
shared vec4 blocks[STAGES * kStageSize];

#ifndef INTERFACE_ONLY
vec4 sums[TM][TN / 4];
vec4 fragments_a[2][TM / 4], fragments_b[2][TN / 4];
uvec2 first_piece;  // of this thread: its row and column in the tile, in fours

void stage_chunk(const Block block, uint start, const uint pitch, uint chunk, uvec4 bits) {
  const uint row = chunk_row(block, chunk), column = chunk_column(block, chunk);
  if (block.k_contiguous) {
    [[unroll]] for (uint i = 0; i < block.vector; ++i) {
      blocks[start + (column + i) * pitch + row / 4][row % 4] = chunk_element(bits, i, block.dtype);
    }
    return;
  }
  if (block.vector == 1) {
    blocks[start + row * pitch + column / 4][column % 4] = chunk_element(bits, 0, block.dtype);
    return;
  }
  [[unroll]] for (uint i = 0; i < block.vector; i += 4) {
    blocks[start + row * pitch + (column + i) / 4] =
        vec4(chunk_element(bits, i, block.dtype), chunk_element(bits, i + 1, block.dtype), chunk_element(bits, i + 2, block.dtype),
             chunk_element(bits, i + 3, block.dtype));
  }
}

void stage_a(uint stage, uint chunk, uvec4 bits) { stage_chunk(kBlockA, stage * kStageSize, kPitchA, chunk, bits); }
void stage_b(uint stage, uint chunk, uvec4 bits) {
  stage_chunk(kBlockB, stage * kStageSize + kStartB, kPitchB, chunk, bits);
}

void load_fragments(const uint slot, uint stage, uint k) {
  const uint a = stage * kStageSize + first_piece.x, b = stage * kStageSize + kStartB + first_piece.y;
  [[unroll]] for (uint i = 0; i < TM / 4; ++i) fragments_a[slot][i] = blocks[a + k * kPitchA + i * LANES_M];
  [[unroll]] for (uint j = 0; j < TN / 4; ++j) fragments_b[slot][j] = blocks[b + k * kPitchB + j * LANES_N];
}

void multiply(const uint slot) {
  [[unroll]] for (uint i = 0; i < TM; ++i) {
    [[unroll]] for (uint turn = 0; turn < TN; ++turn) {
      // Back and forth, every product shares an operand with the one before it, which spares a register read.
      const uint j = ZIGZAG == 1 && i % 2 == 1 ? TN - 1 - turn : turn;
      sums[i][j / 4][j % 4] = fma(fragments_a[slot][i / 4][i % 4], fragments_b[slot][j / 4][j % 4], sums[i][j / 4][j % 4]);
    }
  }
}

#include "gemm/staged_loop.glsl"

void main() {
  const uint cluster = gl_LocalInvocationID.x / (LANES_M * LANES_N), lane = gl_LocalInvocationID.x % (LANES_M * LANES_N);
  const uint clusters_n = BN / (TN * LANES_N);
  first_piece = uvec2(cluster / clusters_n * (LANES_M * TM / 4) + lane / LANES_N,
                      cluster % clusters_n * (LANES_N * TN / 4) + lane % LANES_N);
  [[unroll]] for (uint i = 0; i < TM; ++i) {
    [[unroll]] for (uint j = 0; j < TN / 4; ++j) sums[i][j] = vec4(0);
  }

  const Tile tile = find_tile();
  accumulate(tile);

#if FUSES
  // A driver may leave a loop of long formulas rolled. The array that it indexes then lies in memory from start to end.
  vec4 results[TM][TN / 4];
  [[unroll]] for (uint i = 0; i < TM; ++i) {
    [[unroll]] for (uint j = 0; j < TN / 4; ++j) results[i][j] = sums[i][j];
  }
#else
#define results sums
#endif
  [[unroll]] for (uint i = 0; i < TM; ++i) {
    const uint row = tile.row + 4 * (first_piece.x + i / 4 * LANES_M) + i % 4;
    [[unroll]] for (uint j = 0; j < TN / 4; ++j) {
      store_quad(tile.slab, row, tile.column + 4 * (first_piece.y + j * LANES_N), results[i][j]);
    }
  }
}
#endif
