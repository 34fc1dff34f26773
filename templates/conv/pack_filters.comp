// The weights as f32, in the order in which strips.comp reads them. The innermost axis is a block's channels, padded to
// PACKED. With channels last, the blocks come next, as neighbouring threads have those.

#include "conv/geometry.glsl"

layout(local_size_x = PACK_THREADS) in;

BEGIN_ARGUMENTS {
  Address weights, packed;
  int packed_count, blocks, group_blocks, group_blocks_reciprocal;
  uint first_group;
  GEOMETRY
} END_ARGUMENTS;

#include "conv/images.glsl"
#include "conv/channel_blocks.glsl"

void main() {
  const uint index = (args.first_group + gl_WorkGroupID.x) * PACK_THREADS + gl_LocalInvocationID.x;
  if (index >= args.packed_count) return;
  const uint slot = index / PACKED, terms = args.depth * kTaps;
  const uint block = CHANNELS_LAST == 1 ? slot % args.blocks : slot / terms, term = CHANNELS_LAST == 1 ? slot / args.blocks : slot % terms;
  const Index offset = filter_offset(block_of(int(block)), int(index % PACKED), int(term / kTaps), unflatten(int(term % kTaps), kKernel));
  store_piece(args.packed, index, floatBitsToUint(load_element(element_at(args.weights, offset, BYTES_OF(DTYPE)), 0, DTYPE)), 4);
}
