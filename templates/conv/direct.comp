// Convolutions that are too thin for a product: depthwise ones, and those with few channels. A thread keeps its window
// in registers, and neighbours meet in the cache.
//
//   thread   TILE_X x TILE_Y pixels of CHANNELS channels, which are of one group, or if DEPTHWISE of one group each

#include "conv/geometry.glsl"
#include "common/activation.glsl"

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  Address source, weights, target, bias;
  int threads, blocks, blocks_reciprocal, group_blocks, group_blocks_reciprocal;  // a block is a thread's channels
  uint first_group;
  GEOMETRY
  FUSION_ARGUMENTS
} END_ARGUMENTS;

#define BYTES BYTES_OF(DTYPE)
#include "conv/images.glsl"
#include "conv/window.glsl"
#include "common/results.glsl"

float sums[kTile.y][kTile.x][CHANNELS];

void accumulate(int group, int first_channel, int source_channel, int tap_z) {
  [[unroll]] for (int tap = 0; tap < KERNEL_X * KERNEL_Y; ++tap) {
    const ivec3 at = ivec3(tap % KERNEL_X, tap / KERNEL_X, tap_z);
    [[unroll]] for (int c = 0; c < CHANNELS; ++c) {
      const Index offset = DEPTHWISE == 1 ? Index(group + c) * kTaps + tap + tap_z * (KERNEL_X * KERNEL_Y)
                                          : weight_offset(group, min(first_channel + c, args.width - 1), source_channel, at, CHANNELS_LAST == 1);
      const float weight = load_element(element_at(args.weights, offset, BYTES), 0, DTYPE);
      [[unroll]] for (int i = 0; i < kTile.x * kTile.y; ++i) {
        const ivec2 pixel = ivec2(i % kTile.x, i / kTile.x), place = window_place(pixel, at.xy);
        if (place.x < 0) continue;
        sums[pixel.y][pixel.x][c] += weight * chunk_element(window[place.y][place.x], DEPTHWISE == 1 ? c : 0, DTYPE);
      }
    }
  }
}

void store(int image, int channel, int valid_channels, ivec3 tile) {
  const ivec3 corner = ivec3(tile.xy * kTile, tile.z);
  float biases[CHANNELS];
  [[unroll]] for (int c = 0; c < CHANNELS; ++c) {
    biases[c] = HAS_BIAS == 1 ? load_element(args.bias, channel + min(c, valid_channels - 1), DTYPE) : 0;
  }
  [[unroll]] for (int i = 0; i < kTile.x * kTile.y; ++i) {
    const ivec3 pixel = ivec3(i % kTile.x, i / kTile.x, 0);
    const bool exists = is_inside(corner + pixel, SIZE_OF(target));
    [[unroll]] for (int first = 0; first < CHANNELS; first += STORE_WIDTH) {
      vec4 values[2] = vec4[](vec4(0), vec4(0));
      [[unroll]] for (int c = 0; c < STORE_WIDTH; ++c) values[c / 4][c % 4] = activate(sums[pixel.y][pixel.x][first + c] + biases[first + c]);
      const Address at = element_at(args.target, target_offset(image, channel, corner) + target_offset(0, first, pixel), BYTES);
      const bool is_channel = first == 0 ? true : first < valid_channels;
      if (exists && is_channel) put_results(args.target, at, values[0], values[1], STORE_WIDTH, DTYPE);
    }
  }
}

void main() {
  int index = int((args.first_group + gl_WorkGroupID.x) * THREADS + gl_LocalInvocationID.x), block;
  if (index >= args.threads) return;
  if (CHANNELS_LAST == 1) block = take(index, args.blocks, args.blocks_reciprocal);
  const ivec3 tile = take_position(index);
  if (CHANNELS_LAST == 0) block = take(index, args.blocks, args.blocks_reciprocal);
  const int first_channel = DEPTHWISE == 1 ? 0 : CHANNELS * take(block, args.group_blocks, args.group_blocks_reciprocal);
  const int group = DEPTHWISE == 1 ? CHANNELS * block : block, depth = DEPTHWISE == 1 ? 1 : args.depth;

  [[unroll]] for (int i = 0; i < kTile.x * kTile.y * CHANNELS; ++i) sums[i / CHANNELS / kTile.x][i / CHANNELS % kTile.x][i % CHANNELS] = 0;
  for (int layer = 0; layer < depth * KERNEL_Z; ++layer) {
    const int channel = min(layer / KERNEL_Z, depth - 1);  // lavapipe loads even in the turn that ends the loop
    load_window(index, group * depth + channel, tile, layer % KERNEL_Z, DEPTHWISE == 1 ? CHANNELS : 1);
    accumulate(group, first_channel, channel, layer % KERNEL_Z);
  }
  if (DEPTHWISE == 1) store(index, group, CHANNELS, tile);
  if (DEPTHWISE == 0) store(index, group * args.width + first_channel, args.width - first_channel, tile);
}
