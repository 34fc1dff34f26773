// Matrix-vector products where the wide operand's lines lie side by side, so that each k is one stretch of memory.
//
//   workgroup   ROWS thin lines by WIDTH wide lines
//   slice       LANES threads, which cover WIDTH for one k; the slices take turns along K
//   thread      CHUNKS chunks of each k, with UNROLL values of k in flight
//
// Where the stretches are not aligned, REALIGN still loads whole aligned chunks. The values of k that one slice takes
// are all off by the same few elements, so it shifts its window by that skew, and the window is one chunk wider.

#include "gemm/tile.glsl"

const uint kSlices = THREADS / LANES;
shared float shares[kSlices][WIDTH];

#ifndef INTERFACE_ONLY
#include "gemm/thin.glsl"

float sums[ROWS][CHUNKS * VECTOR];

void multiply(Operand thin, uvec4 wide_chunks[CHUNKS], uint k) {
  [[unroll]] for (uint row = 0; row < ROWS; ++row) {
    const float factor = load_element(locate(thin, THIN_K_CONTIGUOUS == 1, clamp_line(thin, row), k), 0, DTYPE_THIN);
    [[unroll]] for (uint i = 0; i < CHUNKS * VECTOR; ++i) {
      sums[row][i] = fma(factor, chunk_element(wide_chunks[i / VECTOR], i % VECTOR, DTYPE_WIDE), sums[row][i]);
    }
  }
}

// Returns the skew.
uint accumulate(Tile tile, uint slice, uint lane) {
  if (slice >= tile.k_count) return 0;
  const Operand thin = thin_operand(tile), wide = wide_operand(tile);
  const uint alignment = REALIGN == 1 ? VECTOR * BYTES_WIDE : ALIGN_WIDE;
  const Address first = locate(wide, false, 0, slice);
  const uint skew = REALIGN == 1 ? misalignment(first, alignment) / BYTES_WIDE : 0;
  Address origins[CHUNKS];
  [[unroll]] for (uint chunk = 0; chunk < CHUNKS; ++chunk) {
    const uint place = (chunk * LANES + lane) * VECTOR;
    origins[chunk] = advance(REALIGN == 1 ? align_down(first, alignment) : first, place < wide.lines + skew ? place : 0, BYTES_WIDE);
  }

  uvec4 chunks[UNROLL][CHUNKS];
  const uint turns = CEIL_DIV(tile.k_count - slice, kSlices);
  uint turn = 0;
  [[dont_unroll]] for (; turn + UNROLL <= turns; turn += UNROLL) {
    [[unroll]] for (uint i = 0; i < UNROLL * CHUNKS; ++i) {
      const Address at = advance(origins[i % CHUNKS], (turn + i / CHUNKS) * kSlices, wide.pitch);
      chunks[i / CHUNKS][i % CHUNKS] = load_chunk(at, VECTOR, DTYPE_WIDE, alignment);
    }
    [[unroll]] for (uint i = 0; i < UNROLL; ++i) multiply(thin, chunks[i], slice + (turn + i) * kSlices);
  }
  [[dont_unroll]] for (; turn < turns; ++turn) {
    [[unroll]] for (uint i = 0; i < CHUNKS; ++i) {
      chunks[0][i] = load_chunk(advance(origins[i], turn * kSlices, wide.pitch), VECTOR, DTYPE_WIDE, alignment);
    }
    multiply(thin, chunks[0], slice + turn * kSlices);
  }
  return skew;
}

void main() {
  const uint thread = gl_LocalInvocationID.x, slice = thread / LANES, lane = thread % LANES;
  [[unroll]] for (uint row = 0; row < ROWS; ++row) {
    [[unroll]] for (uint i = 0; i < CHUNKS * VECTOR; ++i) sums[row][i] = 0;
  }

  const Tile tile = find_tile();
  const uint skew = accumulate(tile, slice, lane);

  [[unroll]] for (uint row = 0; row < ROWS; ++row) {
    if (row > 0) barrier();
    [[unroll]] for (uint i = 0; i < CHUNKS * VECTOR; ++i) {
      const uint line = (i / VECTOR * LANES + lane) * VECTOR + i % VECTOR - skew;  // wraps around before the tile
      if (REALIGN == 0 || line < WIDTH) shares[slice][line] = sums[row][i];
    }
    barrier();
    for (uint line = thread; line < WIDTH; line += THREADS) {
      float sum = 0;
      for (uint share = 0; share < kSlices; ++share) sum += shares[share][line];
      store_thin_result(tile, row, line, sum);
    }
  }
}
#endif
