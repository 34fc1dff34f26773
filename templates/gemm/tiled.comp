// Register-tiled GEMM for any device, dtype, layout and alignment.

#include "gemm/tile.glsl"
#include "gemm/dense_blocks.glsl"
#include "gemm/dense_result.glsl"
#include "gemm/register_tiles.glsl"
