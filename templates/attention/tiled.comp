// Attention in f32 arithmetic, for any device and dtype.
//
//   workgroup   BM held rows, against blocks of BN streamed rows
//   team        a subgroup, or without SHUFFLE the workgroup: it skips the steps that its rows cannot see
//   thread      TM held rows by TN streamed rows a step. LANES threads share them, each with a part of the width.

#include "attention/operands.glsl"
#include "attention/logits.glsl"
#include "attention/lanes.glsl"
#include "attention/blocks.glsl"
#include "attention/registers.glsl"
#if REPAIRS
#include "attention/repair.glsl"
#endif
#include "attention/pass.glsl"
