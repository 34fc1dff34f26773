// f32 GEMM on the matrix units, in one pass.

#include "gemm/tile.glsl"
#include "gemm/dense_blocks.glsl"
#include "gemm/dense_elements.glsl"
#include "gemm/dense_result.glsl"
#include "gemm/staged_terms.glsl"
