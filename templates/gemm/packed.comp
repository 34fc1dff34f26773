// GEMM on KHR cooperative matrices, from operands that pack.comp has rewritten. Inputs are f16 or bf16; sums are f32.
//
// Fragments stream from global memory straight into a ring of DEPTH register sets. The K loop has no shared memory,
// no bounds checks and no barrier: subgroups that read the same panel meet in the core's cache instead.
//
//   workgroup   BM x BN of C
//   subgroup    FRAGMENTS_M x FRAGMENTS_N fragments of FM x FN, from one panel of A and one of B

#include "gemm/tile.glsl"
#include "common/matrix_types.glsl"

shared uvec4 scratch[SUBGROUPS * FM * STRIP_PITCH];

#ifndef INTERFACE_ONLY
#include "gemm/fragment.glsl"
#include "gemm/dense_result.glsl"
#include "gemm/fragment_sums.glsl"
#include "gemm/packed_fragment.glsl"

const uint kStepBytesA = FRAGMENTS_M * FRAGMENT_BYTES(FM), kStepBytesB = FRAGMENTS_N * FRAGMENT_BYTES(FN);

// Raw bits, not matrices: a compiler splits a matrix that lives around a loop into 16-bit pieces, and shuffles them.
uvec4 ring_a[DEPTH][FRAGMENTS_M][PIECES(FM)], ring_b[DEPTH][FRAGMENTS_N][PIECES(FN)];

Address locate_a(Address a, const uint step, const uint i) { return advance(a, step * FRAGMENTS_M + i, FRAGMENT_BYTES(FM)); }
Address locate_b(Address b, const uint step, const uint j) { return advance(b, step * FRAGMENTS_N + j, FRAGMENT_BYTES(FN)); }

void load_step(Address a, Address b, const uint step) {
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) LOAD_PIECES(ring_a[step % DEPTH][i], locate_a(a, step, i), FM)
  [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) LOAD_PIECES(ring_b[step % DEPTH][j], locate_b(b, step, j), FN)
}

void multiply_step(Address a, Address b, const uint step) {
  FragmentB fragments_b[FRAGMENTS_N];
  [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) {
    MAKE_FRAGMENT(fragments_b[j], false, ring_b[step][j], locate_b(b, step, j), FN, FN)
  }
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
    FragmentA fragment_a;
    MAKE_FRAGMENT(fragment_a, true, ring_a[step][i], locate_a(a, step, i), FM, FK)
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) sums[i][j] = coopMatMulAdd(fragment_a, fragments_b[j], sums[i][j]);
  }
}

void main() {
  const Tile tile = find_tile();
  // lda and ldb count the k steps of a panel.
  const uvec2 panel = uvec2(tile.row / (FRAGMENTS_M * FM), tile.column / (FRAGMENTS_N * FN)) + subgroup_place();
  const uvec2 first_step = panel * uvec2(args.lda, args.ldb) + tile.k_begin / FK;
  Address a = advance(advance_far(args.a, tile.matrix, args.stride_a), first_step.x, kStepBytesA);
  Address b = advance(advance_far(args.b, tile.matrix, args.stride_b), first_step.y, kStepBytesB);

  clear_sums();
  [[unroll]] for (uint step = 0; step < DEPTH - 1; ++step) load_step(a, b, step);
  // The last turn loads steps past the end of the panel, for which the workspace has room. They are never multiplied.
  [[dont_unroll]] for (int k_left = int(tile.k_count); k_left > 0; k_left -= BK) {
    [[unroll]] for (uint step = 0; step < DEPTH; ++step) {
      load_step(a, b, step + DEPTH - 1);
#if FENCE
      subgroupBarrier();  // keeps the compiler from starting all of a turn's loads at once, which spills
#endif
      multiply_step(a, b, step);
    }
    a = advance(a, DEPTH, kStepBytesA);
    b = advance(b, DEPTH, kStepBytesB);
  }
  store_sums(tile);
}
#endif
