// A product on KHR cooperative matrices, staged through shared memory. Inputs are f16 or bf16; sums are f32.
// The including kernel gives the arguments, the loader and the epilogue.
//
//   workgroup   BM x BN of C, from blocks of A and B that are SUBSTEPS fragments deep
//   subgroup    FRAGMENTS_M x FRAGMENTS_N fragments of FM x FN

#include "common/matrix_types.glsl"

shared uvec4 scratch[SCRATCH_CHUNKS];

#ifndef INTERFACE_ONLY
#include "gemm/fragment.glsl"
#include "gemm/fragment_sums.glsl"

FragmentA fragments_a[2][FRAGMENTS_M];
FragmentB fragments_b[2][FRAGMENTS_N];

void stage_a(uint stage, uint chunk, uvec4 bits) {
  scratch[stage * STAGE_CHUNKS + chunk_row(kBlockA, chunk) * PITCH_A + chunk_column(kBlockA) / 8] = bits;
}

void stage_b(uint stage, uint chunk, uvec4 bits) {
  scratch[stage * STAGE_CHUNKS + START_B + chunk_row(kBlockB, chunk) * PITCH_B + chunk_column(kBlockB) / 8] = bits;
}

void load_fragments(const uint slot, uint stage, uint substep) {
  const uvec2 corner = subgroup_place() * uvec2(FRAGMENTS_M * FM, FRAGMENTS_N * FN);
  const uint a = stage * STAGE_CHUNKS + fragment_offset(TRANS_A == 0, PITCH_A, corner.x, 0);
  const uint b = stage * STAGE_CHUNKS + START_B + fragment_offset(TRANS_B == 1, PITCH_B, corner.y, 0);
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
    const uint at = a + fragment_offset(TRANS_A == 0, PITCH_A, i * FM, substep * FK);
    coopMatLoad(fragments_a[slot][i], scratch, at, PITCH_A, STORED_AS(TRANS_A));
  }
  [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) {
    const uint at = b + fragment_offset(TRANS_B == 1, PITCH_B, j * FN, substep * FK);
    coopMatLoad(fragments_b[slot][j], scratch, at, PITCH_B, STORED_AS(TRANS_B));
  }
}

void multiply(const uint slot) {
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) {
      sums[i][j] = coopMatMulAdd(fragments_a[slot][i], fragments_b[slot][j], sums[i][j]);
    }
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
