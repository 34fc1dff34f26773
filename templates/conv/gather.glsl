// What gemm/staged_loop.glsl fetches for an implicit product. An element's offset and position are the sum of those
// of its line and of its k. Lines are worked out once; padding and the end of K are read from `zeros`, with no branch.

#include "gemm/block.glsl"
#include "gemm/block_pair.glsl"

struct Site {
  Index offset;
  ivec3 position;
};

const ivec3 kNowhere = ivec3(0);
const ivec3 kTapStep = ivec3(TAP_STEP_X, TAP_STEP_Y, TAP_STEP_Z);  // from one tap of a phase to its next

int group, k_end;
ivec3 first_tap = kNowhere, tap_count = kKernel, first_shift = kPadding;

void find_phase(int phase) {
  const ivec3 reach = unflatten(phase, kStride) + kPadding;
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) {
    tap_count[axis] = 0;
    for (int tap = 0; tap < min(kTapStep[axis], kKernel[axis]); ++tap) {
      const int distance = reach[axis] - tap * kDilation[axis];
      if (abs(distance) % kStride[axis] != 0) continue;
      first_tap[axis] = tap;
      first_shift[axis] = distance / kStride[axis];
      tap_count[axis] = CEIL_DIV(kKernel[axis] - tap, kTapStep[axis]);
    }
  }
}

// By a float's reciprocal, which is exact for numbers as small as these.
int small_quotient(int index, int size) { return int((float(index) + 0.5) / float(max(size, 1))); }

// The tap, counted within the phase, and the channel.
ivec4 tap_and_channel(int index) {
  if (PASS == BACKWARD_WEIGHT && CHANNELS_LAST == 0) return ivec4(unflatten(int(uint(index) % kTaps), kKernel), uint(index) / kTaps);
  if (kTaps == 1) return ivec4(kNowhere, index);
  const int channel = take(index, args.depth, args.depth_reciprocal);
  if (PHASES == 1) return ivec4(unflatten(index, kKernel), channel);
  const int row = small_quotient(index, tap_count.x), layer = RANK == 3 ? small_quotient(row, tap_count.y) : 0;
  return ivec4(index - row * tap_count.x, row - layer * tap_count.y, layer, channel);
}

Site tap_site(ivec4 step) {
  const ivec3 position = step.xyz * (PASS == BACKWARD_DATA ? -kTapStep * kDilation / kStride : kDilation);
  return Site(source_offset(0, group * args.depth + step.w, position), position);
}

// Where channels are last and pixels are taken one for one, they need no coordinates.
Site pixel_site(int index) {
  if (IS_POINTWISE == 1 && CHANNELS_LAST == 1) return Site(source_offset(0, 0, ivec3(index, 0, 0)), kNowhere);
  ivec3 position = take_position(index);
  position = PASS == BACKWARD_DATA ? position + first_shift : position * kStride - kPadding;
  return Site(source_offset(index, 0, position), position);
}

Site line_site(const bool is_gathered, int line) {
  if (is_gathered) return PASS == BACKWARD_WEIGHT ? tap_site(tap_and_channel(line)) : pixel_site(line);
  if (PASS == BACKWARD_WEIGHT) return Site(target_offset(0, group * args.width + line, kNowhere), kNowhere);
  return Site(weight_offset(group, line, 0, first_tap, true), kNowhere);
}

Site k_site(const bool is_gathered, int block_k, int within) {
#if PASS == BACKWARD_WEIGHT
  int index = block_k + within;
  if (is_gathered) return pixel_site(index);
  if (CHANNELS_LAST == 1) return Site(target_offset(0, 0, ivec3(index, 0, 0)), kNowhere);
  const ivec3 position = take_position(index);
  return Site(target_offset(index, 0, position), kNowhere);
#else
  // With WHOLE_TAPS a block lies within one tap, which the whole workgroup then shares.
  const ivec4 step = WHOLE_TAPS == 1 ? tap_and_channel(block_k) + ivec4(kNowhere, within) : tap_and_channel(block_k + within);
  return is_gathered ? tap_site(step) : Site(weight_offset(0, 0, step.w, step.xyz * kTapStep, true), kNowhere);
#endif
}

// A chunk is loaded in pieces that are contiguous in memory.
const uint kPiecesA = VECTOR_A / PIECE_A, kPiecesB = VECTOR_B / PIECE_B;
Site lines_a[kChunksA][kPiecesA], lines_b[kChunksB][kPiecesB];

// A piece's line and k within its block.
ivec2 piece_place(const Block block, uint chunk, uint first_element) {
  const ivec2 place = ivec2(has_chunk(block, chunk) ? chunk_row(block, chunk) : 0, chunk_column(block, chunk) + first_element);
  return block.k_contiguous ? place : place.yx;
}

// Lines past the edge repeat the last; their results are never stored.
Site find_line(const Block block, const bool is_gathered, uint chunk, uint first_element, const int piece, uint first, uint count) {
  const int line = int(first) + piece_place(block, chunk, first_element).x;
  return line_site(is_gathered, min(line, int(count) - (block.k_contiguous ? 1 : piece)));
}

void gather_piece(inout uvec4 bits, const Block block, const bool is_gathered, Address first, Site line, int block_k,
                  uint chunk, uint index, const uint piece) {
  const int within = piece_place(block, chunk, index * piece).y;
  const Site step = k_site(is_gathered, block_k, within);
  const bool is_in_k = block_k + (WHOLE_TAPS == 1 ? 0 : within) < k_end;
  const bool is_in_image = is_gathered && HAS_PADDING == 1 ? is_inside(line.position + step.position, SIZE_OF(source)) : true;
  const Address at = element_at(first, line.offset + step.offset, BYTES);
  const uvec4 loaded = load_bytes(is_in_k && is_in_image ? at : args.zeros, piece * BYTES, 16);
  [[unroll]] for (uint word = 0; word < CEIL_DIV(piece * BYTES, 4); ++word) {
    bits[index * piece * BYTES / 4 + word] |= loaded[word] << index * piece * BYTES % 4 * 8;
  }
}

// Both operands are at the same k, so A's stands for both.
struct Operand {
  int k;
};

Operand operand_a(Tile tile) {
  [[unroll]] for (uint i = 0; i < kChunksA * kPiecesA; ++i) {
    lines_a[i / kPiecesA][i % kPiecesA] = find_line(kBlockA, IMAGE_IS_A == 1, i / kPiecesA, i % kPiecesA * PIECE_A, PIECE_A, tile.row, args.m);
  }
  k_end = int(tile.k_begin + tile.k_count);
  return Operand(int(tile.k_begin));
}

Operand operand_b(Tile tile) {
  [[unroll]] for (uint i = 0; i < kChunksB * kPiecesB; ++i) {
    lines_b[i / kPiecesB][i % kPiecesB] = find_line(kBlockB, IMAGE_IS_A == 0, i / kPiecesB, i % kPiecesB * PIECE_B, PIECE_B, tile.column, args.n);
  }
  return Operand(0);
}

void gather_blocks(int block_k) {
  [[unroll]] for (uint i = 0; i < kChunksA * kPiecesA; ++i) {
    if (i % kPiecesA == 0) chunks_a[i / kPiecesA] = uvec4(0);
    gather_piece(chunks_a[i / kPiecesA], kBlockA, IMAGE_IS_A == 1, args.a, lines_a[i / kPiecesA][i % kPiecesA], block_k, i / kPiecesA, i % kPiecesA, PIECE_A);
  }
  [[unroll]] for (uint i = 0; i < kChunksB * kPiecesB; ++i) {
    if (i % kPiecesB == 0) chunks_b[i / kPiecesB] = uvec4(0);
    gather_piece(chunks_b[i / kPiecesB], kBlockB, IMAGE_IS_A == 0, args.b, lines_b[i / kPiecesB][i % kPiecesB], block_k, i / kPiecesB, i % kPiecesB, PIECE_B);
  }
}

void fetch_block(inout Operand a, inout Operand b, bool has_more) {
  gather_blocks(a.k);
  a.k += BK;
}

void fetch_last_block(Operand a, Operand b, uint first_k, uint k_left) { gather_blocks(a.k + int(first_k)); }

// The tile, with only as much of K as its phase has.
Tile find_phased_tile() {
  Tile tile = find_tile();
  group = int(tile.matrix / PHASES);
#if PHASES > 1
  find_phase(int(tile.matrix % PHASES));
  tile.k_count = uint(clamp(tap_count.x * tap_count.y * tap_count.z * args.depth - int(tile.k_begin), 0, int(tile.k_count)));
#endif
  return tile;
}
#define find_tile find_phased_tile
