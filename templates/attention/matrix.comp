// Attention on KHR cooperative matrices of any size. Scores and sums are f32.
//
//   workgroup   BM held rows, against blocks of BN streamed rows. It sums one of SLICES slices of the width.
//   subgroup    FRAGMENTS_M x FRAGMENTS_N fragments of FM x FN scores a step; it skips those that its rows cannot see
//   team        SHARES subgroups with the same rows. Each holds and sums a share of the width, so a wide head fits.

#include "attention/operands.glsl"
#include "attention/logits.glsl"
#include "attention/blocks.glsl"
#include "common/matrix_types.glsl"
#include "gemm/emulated_terms.glsl"

#if DIRECT
#define strips blocks  // they serve only before and after the loop
#else
shared uvec4 strips[SUBGROUPS * STRIP_CHUNKS];
shared uint place_table[FM * FN];
#endif
#if SHARES > 1
shared uvec4 shares[SUBGROUPS * FRAGMENTS_M * FM * SHARE_PITCH];
#endif

#ifndef INTERFACE_ONLY
#include "attention/fragments.glsl"
#include "attention/pass.glsl"
#endif
