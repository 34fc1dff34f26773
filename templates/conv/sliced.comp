// An f32 convolution on the matrix units, from tensors that pack_slices.comp has split into bf16 terms. As in
// gemm/split.comp, fragments stream from global memory straight into registers. The source's *partner* is the weights,
// or for their gradient the target.
//
//   FORWARD, BACKWARD_DATA   pixels x taps x width; with channels first, transposed
//   BACKWARD_WEIGHT          width x pixels x taps
//
// A fragment's number is the sum of its line's and its step's, and each of those is linear in four coordinates.

#include "conv/sliced_geometry.glsl"
#include "common/matrix_types.glsl"
#include "gemm/emulated_terms.glsl"

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  Address packed_a, packed_b, source, partner, result, bias, zeros;
  uint m, n, k, splits, split_length, band_height, first_group;
  int stacks;
  GEOMETRY
  SLICING
  FUSION_ARGUMENTS
} END_ARGUMENTS;

shared uvec4 scratch[SCRATCH_CHUNKS];
shared uint has_suspects;

#ifndef INTERFACE_ONLY
#include "gemm/find_tile.glsl"
#include "gemm/fragment.glsl"
#include "conv/sliced_result.glsl"

// From one tap of a phase to its next: in the kernel, and in the source.
const ivec3 kTapStep = PASS == BACKWARD_DATA ? kStride : ivec3(1), kTapSpacing = PASS == BACKWARD_DATA ? -kDilation : kDilation;

struct Phase {
  ivec3 first_tap, taps;
  ivec3 shift;  // from a position to what its first tap reads
} phase;

// Special values take their blocks a step at a time.
#undef BK
#define BK FK
#include "conv/sliced_elements.glsl"
#include "gemm/true_sums.glsl"
#include "gemm/fragment_sums.glsl"
#include "gemm/packed_fragment.glsl"
#include "gemm/term_products.glsl"
#include "gemm/special_sums.glsl"

uvec4 ring_a[RING][TERMS][PIECES(FM)], ring_b[STAGES][FRAGMENTS_N][TERMS][PIECES(FN)];

int lines_a[FRAGMENTS_M], lines_b[FRAGMENTS_N];
ivec2 steps[4];  // of A and B, in this turn and the next

Address locate_a(Address a, const uint row, const uint term) {
  return advance(advance(a, lines_a[row % FRAGMENTS_M] + steps[row / FRAGMENTS_M].x, TERMS * FRAGMENT_BYTES(FM)), term, FRAGMENT_BYTES(FM));
}
Address locate_b(Address b, const uint step, const uint j, const uint term) {
  return advance(advance(b, lines_b[j] + steps[step].y, TERMS * FRAGMENT_BYTES(FN)), term, FRAGMENT_BYTES(FN));
}

#include "gemm/term_rings.glsl"

int sum_of(ivec4 terms) { return terms.x + terms.y + terms.z + terms.w; }
ivec4 coordinates_of(uint index, ivec3 size) { return ivec4(unflatten(int(index % volume_of(size)), size), index / volume_of(size)); }

// What a move by `step` along each axis, and on to the next `blocks` blocks, adds to a packed fragment's number.
ivec4 strides_in(ivec3 size, ivec3 step, int blocks) { return ivec4(ivec3(1, size.x, size.x * size.y) * step, volume_of(size) * blocks); }
ivec4 source_by_pixel() { return strides_in(SIZE_OF(patch), kSpacing, args.source_blocks); }
ivec4 source_by_tap() { return strides_in(SIZE_OF(patch), kTapSpacing, 1); }

int find_line(const bool is_source, uint fragment) {
#if PASS == BACKWARD_WEIGHT
  return is_source ? sum_of(coordinates_of(fragment, kKernel) * source_by_tap()) : int(fragment) * volume_of(SIZE_OF(grid));
#else
  if (!is_source) return int(fragment) * args.source_blocks * kTaps + sum_of(strides_in(kKernel, phase.first_tap, 0));
  return sum_of(coordinates_of(fragment, SIZE_OF(grid)) * source_by_pixel() + strides_in(SIZE_OF(patch), phase.shift + kBefore, 0));
#endif
}

// The way along K: over the taps and then the blocks, or over the positions and then the stacks.
struct Walk {
  ivec4 place, size, source_strides, partner_strides;
};

Walk start_walk(uint step) {
#if PASS == BACKWARD_WEIGHT
  const ivec4 size = ivec4(SIZE_OF(grid), args.stacks);
  return Walk(coordinates_of(step, size.xyz), size, source_by_pixel(), strides_in(size.xyz, ivec3(1), int(CEIL_DIV(args.m, FM))));
#else
  return Walk(coordinates_of(step, phase.taps), ivec4(phase.taps, args.source_blocks), source_by_tap(), strides_in(kKernel, kTapStep, 1));
#endif
}

// Loads run ahead of the products, so past the end of K the walk repeats its last block or stack.
ivec2 take_step(inout Walk walk) {
  walk.place.w = min(walk.place.w, walk.size.w - 1);
  const ivec2 step = ivec2(sum_of(walk.place * walk.source_strides), sum_of(walk.place * walk.partner_strides));
  int carry = 1;
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) {
    walk.place[axis] += carry;
    carry = int(walk.place[axis] == walk.size[axis]);
    walk.place[axis] = carry == 1 ? 0 : walk.place[axis];
  }
  walk.place.w += carry;
  return SOURCE_IS_A == 1 ? step : step.yx;
}

// The tile, with only as much of K as its phase has.
Tile find_phased_tile() {
  Tile tile = find_tile();
  phase.first_tap = first_tap_of(tile.matrix);
  phase.taps = CEIL_DIV(kKernel - phase.first_tap, kTapStep);
  phase.shift = PASS == BACKWARD_DATA ? (remainder_of(tile.matrix) + kPadding - phase.first_tap) / kStride : -kPadding;
  if (PHASES > 1) tile.k_count = clamp(volume_of(phase.taps) * args.source_blocks * FK - int(tile.k_begin), 0, int(tile.k_count));
  return tile;
}

void main() {
  const Tile tile = find_phased_tile();
  // Lines past the edge repeat the last; their results are never stored.
  const uvec2 first = uvec2(tile.row / FM, tile.column / FN) + subgroup_place() * uvec2(FRAGMENTS_M, FRAGMENTS_N);
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) lines_a[i] = find_line(SOURCE_IS_A == 1, min(first.x + i, (args.m - 1) / FM));
  [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) lines_b[j] = find_line(SOURCE_IS_A == 0, min(first.y + j, (args.n - 1) / FN));
  Walk walk = start_walk(tile.k_begin / FK);
  [[unroll]] for (uint step = 0; step < 2; ++step) steps[step] = take_step(walk);
  const Address a = args.packed_a, b = args.packed_b;

  clear_suspects();
  barrier();
  clear_sums();
  [[unroll]] for (uint row = 0; row < RING - 1; ++row) load_a(a, row);
  [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) load_b(b, 0, j);
  [[dont_unroll]] for (int k_left = int(tile.k_count); k_left > 0; k_left -= 2 * FK) {
    [[unroll]] for (uint step = 2; step < 4; ++step) steps[step] = take_step(walk);
    [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) multiply_row(a, b, 0, i);
    if (k_left == FK) break;
    [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) multiply_row(a, b, 1, i);
#if FENCE == EACH_TURN
    barrier();
#endif
    [[unroll]] for (uint step = 0; step < 2; ++step) steps[step] = steps[step + 2];
  }
  finish_tile(tile);
}
#endif
