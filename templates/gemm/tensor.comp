// GEMM on NV cooperative matrix 2. Inputs are f16 or bf16 with 16-byte aligned rows; sums are f32.
// A workgroup multiplies BM x BK by BK x BN as whole matrices, and the driver does the staging.

#include "gemm/tile.glsl"
#include "common/matrix_types.glsl"

#ifndef INTERFACE_ONLY
#extension GL_NV_cooperative_matrix2 : require
#include "gemm/dense_result.glsl"

#define BlockA coopmat<Half, gl_ScopeWorkgroup, BM, BK, gl_MatrixUseA>
#define BlockB coopmat<Half, gl_ScopeWorkgroup, BK, BN, gl_MatrixUseB>
#define BlockOf(type) coopmat<type, gl_ScopeWorkgroup, BM, BN, gl_MatrixUseAccumulator>
#if PARTIAL == 1 || DTYPE_C == F32
#define Result float
#else
#define Result Half
#endif

layout(buffer_reference, buffer_reference_align = 16) readonly buffer Halves { Half at[]; };
layout(buffer_reference, buffer_reference_align = 16) writeonly buffer Results { Result at[]; };

// Rounding a leading dimension changes no address, but shows the compiler that rows are aligned.
#define ALIGNED(leading, unit) (((leading) + (unit) - 1) & ~uint((unit) - 1))
#define LAYOUT(clamp_mode, rows, columns, leading) \
  setTensorLayoutStrideNV(setTensorLayoutDimensionNV(createTensorLayoutNV(2, clamp_mode), rows, columns), leading, 1)
#define LAYOUT_OF(clamp_mode, k_contiguous, lines, leading) \
  LAYOUT(clamp_mode, k_contiguous ? lines : tile.k_count, k_contiguous ? tile.k_count : lines, ALIGNED(leading, 8))

#if TRANS_A
#define SLICE_A(whole, k) sliceTensorLayoutNV(whole, k, BK, 0, BM), createTensorViewNV(2, false, 1, 0)
#else
#define SLICE_A(whole, k) sliceTensorLayoutNV(whole, 0, BM, k, BK)
#endif
#if TRANS_B
#define SLICE_B(whole, k) sliceTensorLayoutNV(whole, 0, BN, k, BK), createTensorViewNV(2, false, 1, 0)
#else
#define SLICE_B(whole, k) sliceTensorLayoutNV(whole, k, BK, 0, BN)
#endif

#define MULTIPLY(clamp_mode, k)                                                                                     \
  {                                                                                                                 \
    BlockA block_a;                                                                                                 \
    BlockB block_b;                                                                                                 \
    coopMatLoadTensorNV(block_a, a.at, 0, SLICE_A(LAYOUT_OF(clamp_mode, TRANS_A == 0, rows, args.lda), k));         \
    coopMatLoadTensorNV(block_b, b.at, 0, SLICE_B(LAYOUT_OF(clamp_mode, TRANS_B == 1, columns, args.ldb), k));      \
    sums = coopMatMulAdd(block_a, block_b, sums);                                                                   \
  }

float store_element(const in uint row, const in uint column, const in float result, const in uvec3 corner) {
  const uvec2 place = corner.xy + uvec2(row, column);
  if (place.x < args.m && place.y < args.n) store_finished(locate_result(corner.z, place.x, place.y), result);
  return result;
}

float finish_element(const in uint row, const in uint column, const in float sum, const in uvec3 corner) {
  const uvec2 inside = min(corner.xy + uvec2(row, column), uvec2(args.m, args.n) - 1);
  return finish(sum, locate_result(corner.z, inside.x, inside.y), corner.z, inside.x, inside.y);
}

void main() {
  const Tile tile = find_tile();
  Halves a = Halves(operand_a(tile).origin), b = Halves(operand_b(tile).origin);
  const uint rows = min(args.m - tile.row, BM), columns = min(args.n - tile.column, BN);

  BlockOf(float) sums = BlockOf(float)(0);
  uint k = 0;
  if (rows == BM && columns == BN) {
    [[dont_unroll]] for (; k + UNROLL * BK <= tile.k_count; k += UNROLL * BK) {
      [[unroll]] for (uint i = 0; i < UNROLL; ++i) MULTIPLY(gl_CooperativeMatrixClampModeUndefinedNV, k + i * BK)
    }
  }
  [[dont_unroll]] for (; k < tile.k_count; k += BK) MULTIPLY(gl_CooperativeMatrixClampModeConstantNV, k)

  const uvec3 corner = uvec3(tile.row, tile.column, tile.slab);
  coopMatPerElementNV(sums, sums, finish_element, corner);
#if READS_C
  barrier();  // a driver may visit an element more than once, so C is read in full before any of it is written
#endif
#if PARTIAL || ALIGN_C == 16 && (DTYPE_C == F32 || DTYPE_C == F16 && DTYPE == F16 && HAS_FLOAT16_RTE)
  Results results = Results(locate_result(tile.slab, tile.row, tile.column));
  const uint leading = ALIGNED(args.ld_result, 16 / BYTES_OF(RESULT_DTYPE));
  coopMatStoreTensorNV(BlockOf(Result)(sums), results.at, 0,
                       sliceTensorLayoutNV(LAYOUT(gl_CooperativeMatrixClampModeConstantNV, rows, columns, leading), 0, BM, 0, BN));
#else
  // A tensor store needs an aligned address, and a conversion whose rounding is known.
  coopMatPerElementNV(sums, sums, store_element, corner);
#endif
}
#endif
