// The gradient of weights where a group is too thin for a product. It leaves partial sums for each split.
//
//   team     LANES threads, which share the taps of one layer of one pair of channels
//   thread   tiles of TILE_X x TILE_Y pixels, taken in turns

#include "conv/geometry.glsl"

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  Address source, target, partials;
  int positions, split_length;
  uint filters, filter_groups, ld_partials, first_group;
  GEOMETRY
} END_ARGUMENTS;

#define BYTES BYTES_OF(DTYPE)
#include "conv/images.glsl"
#include "conv/window.glsl"

const uint kTeams = THREADS / LANES;
shared float lane_sums[KERNEL_X][LANES][kTeams];

float sums[KERNEL_Y][KERNEL_X];

void accumulate(int image, int channel, ivec3 tile) {
  [[unroll]] for (int i = 0; i < kTile.x * kTile.y; ++i) {
    const ivec2 pixel = ivec2(i % kTile.x, i / kTile.x);
    const ivec3 position = ivec3(tile.xy * kTile + pixel, tile.z);
    const Index offset = target_offset(image, channel, min(position, SIZE_OF(target) - 1));
    const float gradient = load_element(element_at(args.target, offset, BYTES), 0, DTYPE);
    const bool exists = i == 0 ? true : is_inside(position, SIZE_OF(target));
    [[unroll]] for (int tap = 0; tap < KERNEL_X * KERNEL_Y; ++tap) {
      const ivec2 at = ivec2(tap % KERNEL_X, tap / KERNEL_X), place = window_place(pixel, at);
      const float sum = fma(gradient, chunk_element(window[place.y][place.x], 0, DTYPE), sums[at.y][at.x]);
      sums[at.y][at.x] = mix(sums[at.y][at.x], sum, exists);
    }
  }
}

void main() {
  const uint id = args.first_group + gl_WorkGroupID.x, split = id / args.filter_groups, thread = gl_LocalInvocationID.x;
  // Neighbouring threads take what is neighbouring in memory: channels, or pixels.
  const uint team = CHANNELS_LAST == 1 ? thread % kTeams : thread / LANES, lane = CHANNELS_LAST == 1 ? thread / kTeams : thread % LANES;
  const uint own = id % args.filter_groups * kTeams + team, pair = min(own, args.filters - 1) / KERNEL_Z;
  const int tap_z = int(own % KERNEL_Z), source_channel = int(pair % args.depth), channel = int(pair / args.depth);
  const int group = channel / args.width;

  [[unroll]] for (int tap = 0; tap < KERNEL_X * KERNEL_Y; ++tap) sums[tap / KERNEL_X][tap % KERNEL_X] = 0;
  const int first = int(split) * args.split_length, end = min(first + args.split_length, args.positions);
  [[dont_unroll]] for (int position = first + int(lane); position < end; position += LANES) {
    int image = position;
    const ivec3 tile = take_position(image);
    load_window(image, group * args.depth + source_channel, tile, tap_z, 1);
    accumulate(image, channel, tile);
  }

  [[unroll]] for (int y = 0; y < KERNEL_Y; ++y) {
    if (y > 0) barrier();
    [[unroll]] for (int x = 0; x < KERNEL_X; ++x) lane_sums[x][lane][team] = sums[y][x];
    barrier();
    for (uint x = lane; x < KERNEL_X; x += LANES) {
      float sum = 0;
      for (uint other = 0; other < LANES; ++other) sum += lane_sums[x][other][team];
      const Index offset = weight_offset(0, channel, source_channel, ivec3(x, y, tap_z), CHANNELS_LAST == 1);
      if (own < args.filters) store_piece(args.partials, split * args.ld_partials + uint(offset), floatBitsToUint(sum), 4);
    }
  }
}
