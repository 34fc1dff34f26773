// GEMM on KHR cooperative matrices, staged through shared memory.

#include "gemm/tile.glsl"
#include "gemm/dense_blocks.glsl"
#include "gemm/dense_result.glsl"
#include "gemm/staged_fragments.glsl"
