// An implicit product on GEMM's register tiles.

#include "conv/implicit.glsl"
#include "gemm/register_tiles.glsl"
