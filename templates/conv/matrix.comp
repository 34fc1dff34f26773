// An implicit product on GEMM's cooperative matrices.

#include "conv/implicit.glsl"
#include "gemm/staged_fragments.glsl"
