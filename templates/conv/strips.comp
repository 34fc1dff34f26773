// Convolutions that are too thin for a product, with kernels of any size. Only one row of taps is unrolled, and a loop
// walks the other rows and the source's channels.
//
//   thread   a strip of PIXELS pixels of CHANNELS channels. With channels last, `lanes` neighbours share the strip.

#include "conv/geometry.glsl"
#include "common/activation.glsl"

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  Address source, filters, target, bias;
  int threads, blocks, group_blocks, group_blocks_reciprocal, lanes, lanes_reciprocal, lane_blocks, lane_blocks_reciprocal;
  uint first_group;
  GEOMETRY
  FUSION_ARGUMENTS
} END_ARGUMENTS;

#define BYTES BYTES_OF(DTYPE)
#include "conv/images.glsl"
#include "conv/channel_blocks.glsl"
#include "conv/strip.glsl"
#include "common/results.glsl"

// The loads for kBatch taps are in flight together. Each batch needs at most kFresh more of the line than the last.
const int kBatch = kSize.x < 8 ? kSize.x : 8, kFresh = CEIL_DIV(kBatch * (kGap.x / SPACING), kDivisor);
const int kHead = PLACE(PIXELS - 1, 0) + 1, kLine = PLACE(PIXELS - 1, kSize.x - 1) + 1;

// With a stride, only every kTapStep-th row of taps reaches a pixel of the input's gradient.
const ivec2 kTapStep = TURNED(ivec3(TAP_STEP_X, TAP_STEP_Y, TAP_STEP_Z)).yz, kRows = CEIL_DIV(kSize.yz, kTapStep);

float sums[PIXELS][CHANNELS];
int block_number;
Block block;

float[CHANNELS] load_weights(int source_channel, ivec2 row, const int tap) {
  const ivec3 first = TURNED(ivec3(0, row)), rest = TURNED(ivec3(kIsReversed ? kSize.x - 1 - tap : tap, 0, 0));
  float weights[CHANNELS];
#if PACKS
  const int kPiece = PACKED < 4 ? PACKED : 4;
  const ivec3 kPitches = ivec3(1, KERNEL_X, KERNEL_X * KERNEL_Y);
  const int term = source_channel * kTaps + first.x * kPitches.x + first.y * kPitches.y + first.z * kPitches.z;
  const Address start = advance(args.filters, CHANNELS_LAST == 1 ? term * args.blocks + block_number : block_number * args.depth * kTaps + term, 4 * PACKED);
  const Address at = advance(start, (rest.x + rest.y * kPitches.y) * (CHANNELS_LAST == 1 ? args.blocks : 1), 4 * PACKED);
  FOR_EACH(piece, PACKED / kPiece) {
    const vec4 values = uintBitsToFloat(load_bytes(advance(at, piece, 16), 4 * kPiece, 16));
    FOR_EACH(c, CHANNELS < 4 ? CHANNELS : 4) weights[4 * piece + c] = values[c];
  }
#else
  FOR_EACH(c, CHANNELS) {
    const Address start = element_at(args.filters, filter_offset(block, c, source_channel, first), BYTES);
    weights[c] = load_element(element_at(start, filter_offset(Block(0, 0, 1), 0, 0, rest), BYTES), 0, DTYPE);
  }
#endif
  return weights;
}

void add_row(Walk walk, int source_channel, ivec2 row) {
  uvec4 chunks[kLine];  // the compiler drops those that no tap falls on
  float line[kLine][LOADED];
  FOR_EACH(place, kHead) chunks[place] = load_next(walk, true);
  FOR_EACH(batch, CEIL_DIV(kSize.x, kBatch)) {
    const int first = batch * kBatch, begin = batch == 0 ? kHead : PLACE(PIXELS - 1, first - 1) + 1;
    const int wanted = PLACE(PIXELS - 1, first + kBatch - 1) + 1, end = wanted < kLine ? wanted : kLine;
    FOR_EACH(i, kFresh) if (begin + i < end) chunks[begin + i] = load_next(walk, true);
    if (batch == 0) FOR_EACH(place, kHead) FOR_EACH(c, LOADED) line[place][c] = chunk_element(chunks[place], c, DTYPE);
    FOR_EACH(i, kFresh) if (begin + i < end) FOR_EACH(c, LOADED) line[begin + i][c] = chunk_element(chunks[begin + i], c, DTYPE);
    FOR_EACH(i, kBatch) if (first + i < kSize.x) {
      const float weights[CHANNELS] = load_weights(source_channel, row, first + i);
      FOR_EACH(pixel, PIXELS) if (MEETS(pixel, first + i)) {
        FOR_EACH(c, CHANNELS) sums[pixel][c] = fma(weights[c], line[PLACE(pixel, first + i)][c % LOADED], sums[pixel][c]);
      }
    }
  }
}

// The first row of taps that reaches a strip, and where it falls in the source. It is past the kernel if none does.
void find_first_row(ivec2 across, out ivec2 row, out ivec2 position) {
  row = kIsReversed ? kSize.yz : ivec2(0);
  position = across * kStep.yz - kMargin.yz;
  if (kIsReversed) FOR_EACH(axis, 2) FOR_EACH(tap, kTapStep.x > kTapStep.y ? kTapStep.x : kTapStep.y) {
    const int distance = across[axis] + kMargin[1 + axis] - tap * kGap[1 + axis];
    if (tap < kTapStep[axis] && abs(distance) % kStep[1 + axis] == 0) {
      row[axis] = tap;
      position[axis] = distance / kStep[1 + axis];
    }
  }
}

void add_rows(int image, ivec3 corner) {
  ivec2 first_row, first_position;
  find_first_row(corner.yz, first_row, first_position);
  const int start = corner.x * kScale / kDivisor + kLead, depth = DEPTHWISE == 1 ? 1 : args.depth;
  [[dont_unroll]] for (int layer = 0; layer < depth * kRows.y; ++layer) {
    const int channel = min(int(uint(layer) / kRows.y), depth - 1);  // lavapipe loads even in the turn that ends the loop
#if UNROLL
    [[unroll]]
#else
    [[dont_unroll]]
#endif
    for (int i = 0; i < kRows.x; ++i) {
      const ivec2 steps = ivec2(i, uint(layer) % kRows.y), row = first_row + steps * kTapStep;
      const ivec2 position = first_position + steps * (kIsReversed ? -kTapStep * kGap.yz / kStep.yz : kGap.yz);
      const bool exists = all(bvec3(lessThan(row, kSize.yz), is_on_source(position)));
      // Unrolled rows have no branches between them, so that their loads overlap.
      if (UNROLL == 1 || exists) {
        add_row(walk_source(image, block.group * depth + channel, ivec3(start, position), UNROLL == 0 || exists), channel, min(row, kSize.yz - 1));
      }
    }
  }
}

void store(int image, ivec3 corner) {
  FOR_EACH(piece, CHANNELS / STORE_WIDTH) {
    const int first = piece * STORE_WIDTH;
    float biases[STORE_WIDTH];
    FOR_EACH(c, STORE_WIDTH) biases[c] = HAS_BIAS == 1 ? load_element(args.bias, channel_of(block, first + c), DTYPE) : 0;
    Walk walk = walk_target(image, channel_of(block, first), corner);
    if (first >= block.count) walk.end = 0;
    FOR_EACH(pixel, PIXELS) {
      vec4 values[2] = vec4[](vec4(0), vec4(0));
      FOR_EACH(c, STORE_WIDTH) values[c / 4][c % 4] = activate(sums[pixel][first + c] + biases[c]);
      if (is_on_image(walk)) put_results(args.target, walk.at, values[0], values[1], STORE_WIDTH, DTYPE);
      step_on(walk);
    }
  }
}

void main() {
  int index = int((args.first_group + gl_WorkGroupID.x) * THREADS + gl_LocalInvocationID.x);
  if (index >= args.threads) return;
  const int lane = CHANNELS_LAST == 1 ? take(index, args.lanes, args.lanes_reciprocal) : 0;
  const ivec3 corner = take_corner(index);
  block_number = take(index, args.lane_blocks, args.lane_blocks_reciprocal) * args.lanes + lane;
  if (block_number >= args.blocks) return;
  block = block_of(block_number);
  FOR_EACH(pixel, PIXELS) FOR_EACH(c, CHANNELS) sums[pixel][c] = 0;
  add_rows(index, corner);
  store(index, corner);
}
