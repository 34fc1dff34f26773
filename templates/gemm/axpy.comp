// Matrix-vector products where the wide operand's lines lie side by side, so that each k is one stretch of memory.
//
//   workgroup   ROWS thin lines by WIDTH wide lines
//   slice       LANES threads, which cover WIDTH for one k; the slices take turns along K
//   thread      CHUNKS chunks of each k, with UNROLL values of k in flight

#include "gemm/tile.glsl"

const uint kSlices = THREADS / LANES;
shared float shares[kSlices][WIDTH];

#ifndef INTERFACE_ONLY
#include "gemm/thin.glsl"

float sums[ROWS][CHUNKS * VECTOR];

void multiply(Operand thin, uvec4 wide_chunks[CHUNKS], uint k) {
  [[unroll]] for (uint row = 0; row < ROWS; ++row) {
    const float factor = load_element(locate(thin, THIN_K_CONTIGUOUS == 1, clamp_line(thin, row), k), 0, DTYPE);
    [[unroll]] for (uint i = 0; i < CHUNKS * VECTOR; ++i) {
      sums[row][i] = fma(factor, chunk_element(wide_chunks[i / VECTOR], i % VECTOR, DTYPE), sums[row][i]);
    }
  }
}

void accumulate(Tile tile, uint slice, uint lane) {
  const Operand thin = thin_operand(tile), wide = wide_operand(tile);
  uvec4 chunks[UNROLL][CHUNKS];
  uint k = slice;
  if (wide.lines >= WIDTH) {
    [[dont_unroll]] for (; k + (UNROLL - 1) * kSlices < tile.k_count; k += UNROLL * kSlices) {
      [[unroll]] for (uint i = 0; i < UNROLL; ++i) {
        const Address at = locate(wide, false, lane * VECTOR, k + i * kSlices);
        [[unroll]] for (uint chunk = 0; chunk < CHUNKS; ++chunk) {
          chunks[i][chunk] = load_chunk(advance(at, chunk * LANES * VECTOR, BYTES), VECTOR, DTYPE, ALIGN_WIDE);
        }
      }
      [[unroll]] for (uint i = 0; i < UNROLL; ++i) multiply(thin, chunks[i], k + i * kSlices);
    }
  }
  // The last workgroup must not hold up the rest, so it too keeps many loads in flight.
  [[dont_unroll]] for (; k < tile.k_count; k += UNROLL * kSlices) {
    [[unroll]] for (uint i = 0; i < UNROLL * CHUNKS; ++i) {
      const uint line = (i % CHUNKS * LANES + lane) * VECTOR, this_k = k + i / CHUNKS * kSlices;
      const int valid = this_k < tile.k_count ? wide.lines - int(line) : 0;
      chunks[i / CHUNKS][i % CHUNKS] = load_edge_chunk(locate(wide, false, line, this_k), valid, VECTOR, DTYPE, ALIGN_WIDE);
    }
    [[unroll]] for (uint i = 0; i < UNROLL; ++i) {
      if (k + i * kSlices < tile.k_count) multiply(thin, chunks[i], k + i * kSlices);
    }
  }
}

void main() {
  const uint thread = gl_LocalInvocationID.x, slice = thread / LANES, lane = thread % LANES;
  [[unroll]] for (uint row = 0; row < ROWS; ++row) {
    [[unroll]] for (uint i = 0; i < CHUNKS * VECTOR; ++i) sums[row][i] = 0;
  }

  const Tile tile = find_tile();
  accumulate(tile, slice, lane);

  [[unroll]] for (uint row = 0; row < ROWS; ++row) {
    if (row > 0) barrier();
    [[unroll]] for (uint i = 0; i < CHUNKS * VECTOR; ++i) {
      shares[slice][(i / VECTOR * LANES + lane) * VECTOR + i % VECTOR] = sums[row][i];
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
