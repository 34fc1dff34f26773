// A product on KHR cooperative matrices, staged through shared memory. Sums are f32. Blocks of f32 are split into bf16
// terms on their way there, and each row has its terms side by side.
// The including kernel gives the arguments, the loader and the epilogue.
//
//   workgroup   BM x BN of C, from blocks of A and B that are SUBGROUPS_K x SUBSTEPS fragments deep
//   subgroup    FRAGMENTS_M x FRAGMENTS_N fragments of FM x FN, over SUBSTEPS of that depth

#include "common/matrix_types.glsl"
#include "gemm/emulated_terms.glsl"

shared uvec4 scratch[SCRATCH_CHUNKS];

#ifndef INTERFACE_ONLY
#include "gemm/fragment.glsl"
#if DTYPE == F32
#include "gemm/true_sums.glsl"
#endif
#include "gemm/fragment_sums.glsl"
#include "gemm/term_products.glsl"

FragmentA fragments_a[2][FRAGMENTS_M][TERMS];
FragmentB fragments_b[2][FRAGMENTS_N][TERMS];

void stage_chunk(const Block block, uint start, const uint pitch, uint chunk, uvec4 bits) {
  const uint column = chunk_column(block, chunk), at = start + chunk_row(block, chunk) * pitch + column / 8;
#if DTYPE == F32
  vec4 rest = uintBitsToFloat(bits) * kTermScale;
  [[unroll]] for (uint term = 0; term < TERMS; ++term) {
    const uvec2 pairs = take_term(rest, term);
    scratch[at + term * block.columns / 8][(column & 4u) >> 1] = pairs.x;
    scratch[at + term * block.columns / 8][(column & 4u) >> 1 | 1u] = pairs.y;
  }
#else
  scratch[at] = bits;
#endif
}

void stage_a(uint stage, uint chunk, uvec4 bits) { stage_chunk(kBlockA, stage * STAGE_CHUNKS, PITCH_A, chunk, bits); }
void stage_b(uint stage, uint chunk, uvec4 bits) { stage_chunk(kBlockB, stage * STAGE_CHUNKS + START_B, PITCH_B, chunk, bits); }

void load_fragments(const uint slot, uint stage, uint substep) {
  const uvec2 corner = subgroup_place() * uvec2(FRAGMENTS_M * FM, FRAGMENTS_N * FN);
  const uint first_k = subgroup_part() * SUBSTEPS * FK;
  const uint a = stage * STAGE_CHUNKS + fragment_offset(TRANS_A == 0, PITCH_A, corner.x, first_k);
  const uint b = stage * STAGE_CHUNKS + START_B + fragment_offset(TRANS_B == 1, PITCH_B, corner.y, first_k);
  [[unroll]] for (uint i = 0; i < FRAGMENTS_N * TERMS; ++i) {
    const uint at = b + fragment_offset(TRANS_B == 1, PITCH_B, i / TERMS * FN, substep * FK) + i % TERMS * kBlockB.columns / 8;
    coopMatLoad(fragments_b[slot][i / TERMS][i % TERMS], scratch, at, PITCH_B, STORED_AS(TRANS_B));
  }
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M * TERMS; ++i) {
    const uint at = a + fragment_offset(TRANS_A == 0, PITCH_A, i / TERMS * FM, substep * FK) + i % TERMS * kBlockA.columns / 8;
    coopMatLoad(fragments_a[slot][i / TERMS][i % TERMS], scratch, at, PITCH_A, STORED_AS(TRANS_A));
  }
}

void multiply(const uint slot) {
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
#if DTYPE == F32
    FragmentC parts[FRAGMENTS_N];
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) parts[j] = START_PART(sums[i][j]);
    FOR_EACH_PRODUCT(product) {
      [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) {
        parts[j] = multiply_add(fragments_a[slot][i][TERM_OF_A(product)], fragments_b[slot][j][TERM_OF_B(product)], parts[j]);
      }
    }
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) FINISH_PART(sums[i][j], parts[j]);
#else
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) {
      sums[i][j] = coopMatMulAdd(fragments_a[slot][i][0], fragments_b[slot][j][0], sums[i][j]);
    }
#endif
  }
}

#include "gemm/staged_loop.glsl"

void main() {
  const Tile tile = find_tile();
  clear_sums();
  accumulate(tile);
  barrier();  // the blocks' memory becomes the strips'
  store_sums(tile);
}
#endif
