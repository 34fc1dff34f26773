// Matrix-vector products where the wide operand's lines run along memory, as a linear layer's weights do.
//
//   workgroup   ROWS thin lines by WIDTH wide lines
//   team        LANES threads, which share LINES wide lines and take turns along K
//   thread      UNROLL x LINES chunks in flight

#include "gemm/tile.glsl"
#if SHUFFLE > 1
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#endif

// SHUFFLE neighbours add their sums in the subgroup; shared memory does the rest.
const uint kShares = LANES / SHUFFLE, kTeams = THREADS / LANES;
shared float shares[kShares][ROWS * WIDTH];

#ifndef INTERFACE_ONLY
#include "gemm/thin.glsl"

float sums[ROWS][LINES];

// Only the first `valid` elements from k on exist, and the wide chunks are zero past them.
void multiply(Operand thin, uvec4 wide_chunks[LINES], uint k, int valid) {
  [[unroll]] for (uint row = 0; row < ROWS; ++row) {
    const Address at = locate(thin, THIN_K_CONTIGUOUS == 1, clamp_line(thin, row), k);
#if THIN_K_CONTIGUOUS
    const uvec4 chunk = mask_chunk(load_chunk(at, VECTOR, DTYPE_THIN, ALIGN_THIN), valid, DTYPE_THIN);
#endif
    [[unroll]] for (uint i = 0; i < VECTOR; ++i) {
#if THIN_K_CONTIGUOUS
      const float factor = chunk_element(chunk, i, DTYPE_THIN);
#else
      const float factor = int(i) < valid ? load_element(advance(at, i, thin.pitch), 0, DTYPE_THIN) : 0;
#endif
      [[unroll]] for (uint line = 0; line < LINES; ++line) {
        sums[row][line] = fma(factor, chunk_element(wide_chunks[line], i, DTYPE_WIDE), sums[row][line]);
      }
    }
  }
}

void accumulate(Tile tile, uint team, uint lane) {
  const Operand thin = thin_operand(tile), wide = wide_operand(tile);
  Address lines[LINES];
  [[unroll]] for (uint line = 0; line < LINES; ++line) {
    lines[line] = locate(wide, true, clamp_line(wide, line * kTeams + team), lane * VECTOR);
  }
  uvec4 chunks[UNROLL][LINES];
  uint k = 0;
  [[dont_unroll]] for (; k + UNROLL * BK <= tile.k_count; k += UNROLL * BK) {
    [[unroll]] for (uint i = 0; i < UNROLL; ++i) {
      [[unroll]] for (uint line = 0; line < LINES; ++line) {
        chunks[i][line] = load_chunk(advance(advance(lines[line], k, BYTES_WIDE), i * BK, BYTES_WIDE), VECTOR, DTYPE_WIDE, ALIGN_WIDE);
      }
    }
    [[unroll]] for (uint i = 0; i < UNROLL; ++i) multiply(thin, chunks[i], k + lane * VECTOR + i * BK, VECTOR);
  }
  [[dont_unroll]] for (; k + lane * VECTOR < tile.k_count; k += BK) {
    const int valid = int(tile.k_count - k - lane * VECTOR);
    [[unroll]] for (uint line = 0; line < LINES; ++line) {
      chunks[0][line] = mask_chunk(load_chunk(advance(lines[line], k, BYTES_WIDE), VECTOR, DTYPE_WIDE, ALIGN_WIDE), valid, DTYPE_WIDE);
    }
    multiply(thin, chunks[0], k + lane * VECTOR, valid);
  }
}

void main() {
#if SHUFFLE > 1
  const uint thread = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
#else
  const uint thread = gl_LocalInvocationID.x;
#endif
  const uint team = thread / LANES, lane = thread % LANES;
  [[unroll]] for (uint i = 0; i < ROWS * LINES; ++i) sums[i / LINES][i % LINES] = 0;

  const Tile tile = find_tile();
  accumulate(tile, team, lane);

  [[unroll]] for (uint i = 0; i < ROWS * LINES; ++i) {
    float sum = sums[i / LINES][i % LINES];
#if SHUFFLE > 1
    [[unroll]] for (uint offset = SHUFFLE / 2; offset > 0; offset /= 2) sum += subgroupShuffleXor(sum, offset);
#endif
    if (lane % SHUFFLE == 0) shares[lane / SHUFFLE][i * kTeams + team] = sum;
  }
  barrier();
  for (uint i = thread; i < ROWS * WIDTH; i += THREADS) {
    float sum = 0;
    for (uint share = 0; share < kShares; ++share) sum += shares[share][i];
    store_thin_result(tile, i / WIDTH, i % WIDTH, sum);
  }
}
#endif
