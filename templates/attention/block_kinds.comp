// From the lists of a block mask to the table of block_kinds.glsl. An index that is no block's is ignored.
//
//   workgroup   one block of queries

#include "common/prelude.glsl"
#include "common/address.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
  Address block_kinds, partial_counts, partial_indices;
#if HAS_FULL_BLOCKS
  Address full_counts, full_indices;
  uint full_width;
#endif
  uint partial_width, heads, q_len, kv_len, first_group;
} args;

#include "attention/block_kinds.glsl"

// Coherent, because threads write over each other's words.
layout(buffer_reference, buffer_reference_align = 4) coherent buffer Kinds { uint at[]; };
shared uint first_seen, end_seen;

void mark(uint row, Address counts, Address indices, uint width, const uint kind) {
  memoryBarrierBuffer();
  barrier();
  const int count = min(int(Load4(advance(counts, row, 4)).at[0]), int(width));
  for (int i = int(gl_LocalInvocationIndex); i < count; i += THREADS) {
    const uint block = Load4(advance(indices, row, 4 * width)).at[i];
    if (block >= key_blocks()) continue;
    Kinds(kinds_at(row)).at[2 + block] = kind;
    atomicMin(first_seen, block);
    atomicMax(end_seen, block + 1);
  }
}

void main() {
  const uint row = args.first_group + gl_WorkGroupID.x;
  for (uint block = gl_LocalInvocationIndex; block < key_blocks(); block += THREADS) Kinds(kinds_at(row)).at[2 + block] = kHiddenBlock;
  if (gl_LocalInvocationIndex == 0) {
    first_seen = key_blocks();
    end_seen = 0;
  }
  mark(row, args.partial_counts, args.partial_indices, args.partial_width, kPartialBlock);
#if HAS_FULL_BLOCKS
  mark(row, args.full_counts, args.full_indices, args.full_width, kFullBlock);
#endif
  barrier();
  if (gl_LocalInvocationIndex < 2) Kinds(kinds_at(row)).at[gl_LocalInvocationIndex] = gl_LocalInvocationIndex == 0 ? first_seen : end_seen;
}
