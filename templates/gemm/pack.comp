// Rewrites A or B as a stream of fragments: [matrix][panel][k step][fragment of the panel][term],
// with zeros past K. A panel is the lines of one subgroup's tile. A workgroup packs a square block.

#include "common/prelude.glsl"
#include "common/chunk.glsl"
#include "common/matrix_types.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
  Address source, target;
  Address stride_source;
  uint lines, k, leading;
  uint panel_size, panels, steps, first_group;
} args;

#define BYTES BYTES_OF(DTYPE)
#define VECTOR (16 / BYTES)
const uint kSide = PACK_SIDE, kPitch = kSide / 8 + 1;
shared uvec4 block[TERMS * kSide * kPitch];

#ifndef INTERFACE_ONLY
#include "gemm/operand.glsl"
#include "gemm/loader.glsl"
#include "gemm/fragment.glsl"
#include "gemm/packed_fragment.glsl"
#include "gemm/terms.glsl"

#if IS_B
#define Fragment FragmentB
#else
#define Fragment FragmentA
#endif

const uint kLines = IS_B == 1 ? FN : FM;  // of a fragment
const Block kBlock = Block(K_CONTIGUOUS == 1, kSide, kSide, VECTOR, ALIGN_SOURCE, DTYPE);
const uint kChunks = CEIL_DIV(kSide * kSide / VECTOR, THREADS);

void stage_chunk(uint row, uint column, uvec4 chunk) {
#if DTYPE == F32
  vec4 rest = uintBitsToFloat(chunk) * kTermScale;
  [[unroll]] for (uint term = 0; term < TERMS; ++term) {
    const uvec2 bits = take_term(rest, term);
    const uint at = (term * kSide + row) * kPitch + column / 8;
    block[at][column % 8 / 2] = bits.x;
    block[at][column % 8 / 2 + 1] = bits.y;
  }
#else
  block[row * kPitch + column / 8] = chunk;
#endif
}

void stage_block(uint matrix, uint first_line, uint first_k) {
  const Address source = advance_far(args.source, matrix, args.stride_source);
  const Operand operand = make_operand(source, DTYPE, args.leading, kBlock.k_contiguous, first_line, args.lines, first_k);
  uvec4 chunks[kChunks];
  if (first_line < args.lines && first_k < args.k) {
    [[unroll]] for (uint i = 0; i < kChunks; ++i) chunks[i] = fetch_last_chunk(kBlock, operand, i, args.k - first_k);
  } else {
    [[unroll]] for (uint i = 0; i < kChunks; ++i) chunks[i] = uvec4(0);
  }
  [[unroll]] for (uint i = 0; i < kChunks; ++i) stage_chunk(chunk_row(kBlock, i), chunk_column(kBlock, i), chunks[i]);
  barrier();
}

#include "gemm/store_fragment.glsl"

void main() {
  const uvec2 size = uvec2(args.panels * args.panel_size, args.steps);  // in fragments
  const uvec2 block_size = uvec2(kSide / kLines, kSide / FK);
  const uvec2 blocks = CEIL_DIV(size, block_size);
  const uint id = args.first_group + gl_WorkGroupID.x;
  const uint matrix = id / (blocks.x * blocks.y), in_matrix = id % (blocks.x * blocks.y);
  // Neighbouring workgroups read neighbouring memory.
  const uvec2 corner = block_size * (kBlock.k_contiguous ? uvec2(in_matrix / blocks.y, in_matrix % blocks.y)
                                                         : uvec2(in_matrix % blocks.x, in_matrix / blocks.x));
  stage_block(matrix, corner.x * kLines, corner.y * FK);

  for (uint i = gl_SubgroupID; i < block_size.x * block_size.y; i += THREADS / SUBGROUP) {
    const uvec2 in_block = uvec2(i % block_size.x, i / block_size.x), place = corner + in_block;
    if (any(greaterThanEqual(place, size))) continue;
    const uint panel = matrix * args.panels + place.x / args.panel_size;
    const uint index = (panel * args.steps + place.y) * args.panel_size + place.x % args.panel_size;
    const Address target = advance(args.target, index, TERMS * FRAGMENT_BYTES(kLines));
    const uint at = fragment_offset(kBlock.k_contiguous, kPitch, in_block.x * kLines, in_block.y * FK);
    [[unroll]] for (uint term = 0; term < TERMS; ++term) {
      Fragment fragment;
      coopMatLoad(fragment, block, at + term * kSide * kPitch, kPitch, STORED_AS(int(K_CONTIGUOUS == IS_B)));
      store_fragment(advance(target, term, FRAGMENT_BYTES(kLines)), fragment);
    }
  }
}
#endif
