// f32 GEMM on the matrix units, from operands that pack.comp has split into TERMS bf16 terms; see terms.glsl.
// As in packed.comp, fragments stream from global memory straight into registers.
//
//   workgroup   BM x BN of C
//   subgroup    FRAGMENTS_M x FRAGMENTS_N fragments; it holds RING fragments of A, and STAGES steps of B
//   turn        two steps of FK

#define MORE_ADDRESSES packed_a, packed_b
#include "gemm/tile.glsl"
#include "common/matrix_types.glsl"
#include "gemm/emulated_terms.glsl"

shared uvec4 scratch[SCRATCH_CHUNKS];
shared uint has_suspects;

#ifndef INTERFACE_ONLY
#include "gemm/fragment.glsl"
#include "gemm/dense_result.glsl"
#include "gemm/dense_elements.glsl"
#include "gemm/true_sums.glsl"
#include "gemm/fragment_sums.glsl"
#include "gemm/packed_fragment.glsl"
#include "gemm/term_products.glsl"

// Special values take their blocks from the operands themselves, a step at a time.
#undef BK
#define BK FK
#include "gemm/dense_blocks.glsl"
#include "gemm/special_sums.glsl"

const uint kStepBytesA = FRAGMENTS_M * TERMS * FRAGMENT_BYTES(FM), kStepBytesB = FRAGMENTS_N * TERMS * FRAGMENT_BYTES(FN);

uvec4 ring_a[RING][TERMS][PIECES(FM)], ring_b[STAGES][FRAGMENTS_N][TERMS][PIECES(FN)];

// `row` counts A's fragments from the start of the turn, through its steps.
Address locate_a(Address a, const uint row, const uint term) { return advance(a, row * TERMS + term, FRAGMENT_BYTES(FM)); }
Address locate_b(Address b, const uint step, const uint j, const uint term) {
  return advance(b, (step * FRAGMENTS_N + j) * TERMS + term, FRAGMENT_BYTES(FN));
}

#include "gemm/term_rings.glsl"

void main() {
  const Tile tile = find_tile();
  const uvec2 panels = uvec2(CEIL_DIV(args.m, BM) * SUBGROUPS_M, CEIL_DIV(args.n, BN) * SUBGROUPS_N);
  // A broadcast operand is packed once.
  const uvec2 matrix = tile.matrix * uvec2(args.stride_a != Address(0), args.stride_b != Address(0));
  const uvec2 panel = matrix * panels + uvec2(tile.row / (FRAGMENTS_M * FM), tile.column / (FRAGMENTS_N * FN)) + subgroup_place();
  const uvec2 first_step = panel * (CEIL_DIV(args.k, 2 * FK) * 2) + tile.k_begin / FK;
  Address a = advance(args.packed_a, first_step.x, kStepBytesA), b = advance(args.packed_b, first_step.y, kStepBytesB);

  clear_suspects();
  barrier();
  clear_sums();
  [[unroll]] for (uint row = 0; row < RING - 1; ++row) load_a(a, row);
  [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) load_b(b, 0, j);
  [[dont_unroll]] for (int k_left = int(tile.k_count); k_left > 0; k_left -= 2 * FK) {
    [[unroll]] for (uint step = 0; step < 2; ++step) {
      [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) multiply_row(a, b, step, i);
    }
#if FENCE == EACH_TURN
    barrier();  // subgroups that stay together find each other's loads in the cache
#endif
    a = advance(a, 2, kStepBytesA);
    b = advance(b, 2, kStepBytesB);
  }
  finish_tile(tile);
}
#endif
