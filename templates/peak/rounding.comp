// Converts a pair of floats to bf16, as gemm/terms.glsl would.

#include "common/prelude.glsl"
#include "common/address.glsl"
#include "common/matrix_types.glsl"

layout(local_size_x = 1) in;

layout(push_constant) uniform Arguments { Address source, target; } args;

void main() {
#ifndef INTERFACE_ONLY
  Store4(args.target).at[0] = bits_of(Half2(uintBitsToFloat(Load8(args.source).at[0])));
#endif
}
