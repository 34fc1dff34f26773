// The gradient of the weights of strips.comp. It leaves partial sums for each split.
//
//   team     WORKERS threads, which share TAPS taps of one row, for CHANNELS of the target's channels by INPUTS of the source's
//   thread   strips of PIXELS pixels, taken in turns
//
// The teams of a workgroup have different rows of the same filters, so they meet in the cache.

#include "conv/geometry.glsl"

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  Address source, target, partials;
  int positions, split_length, blocks, group_blocks, group_blocks_reciprocal, lanes, lanes_reciprocal, input_blocks, input_blocks_reciprocal;
  uint team_groups, ld_partials, first_group;
  GEOMETRY
} END_ARGUMENTS;

#define BYTES BYTES_OF(DTYPE)
#include "conv/images.glsl"
#include "conv/channel_blocks.glsl"
#include "conv/strip.glsl"

const int kTeams = THREADS / WORKERS, kLine = PLACE(PIXELS - 1, TAPS - 1) + 1;
const ivec3 kRuns = ivec3(CEIL_DIV(kSize.x, TAPS), kSize.yz);

shared float worker_sums[kTeams * TAPS][WORKERS | 1];  // odd, so that rows start in different banks

float sums[INPUTS][CHANNELS][TAPS];

struct Team {
  bool exists;
  Block block;
  int first_input;
  ivec3 first_tap;  // turned
};

Team team_of(int index) {
  const int lane = CHANNELS_LAST == 1 ? take(index, args.lanes, args.lanes_reciprocal) : 0;
  const ivec3 run = unflatten(int(uint(index) % (kRuns.x * kRuns.y * kRuns.z)), kRuns);
  index = int(uint(index) / (kRuns.x * kRuns.y * kRuns.z));
  const int first_input = DEPTHWISE == 1 ? 0 : INPUTS * take(index, args.input_blocks, args.input_blocks_reciprocal);
  const int number = index * args.lanes + lane;
  return Team(number < args.blocks, block_of(min(number, args.blocks - 1)), first_input, run * ivec3(TAPS, 1, 1));
}

void add_strip(Team team, int image, ivec3 corner, ivec3 start) {
  uvec4 gradients[CHANNELS / LOADED][PIXELS], lines[INPUTS][kLine];
  FOR_EACH(piece, CHANNELS / LOADED) {
    Walk walk = walk_target(image, channel_of(team.block, piece * LOADED), corner);
    FOR_EACH(pixel, PIXELS) gradients[piece][pixel] = load_next(walk, IS_RAGGED == 1);
  }
  FOR_EACH(i, INPUTS) {
    const int channel = DEPTHWISE == 1 ? team.block.group : team.block.group * args.depth + min(team.first_input + i, args.depth - 1);
    Walk walk = walk_source(image, channel, start, true);
    FOR_EACH(place, kLine) lines[i][place] = load_next(walk, true);
  }
  float values[INPUTS][kLine][LOADED];
  FOR_EACH(i, INPUTS) FOR_EACH(place, kLine) FOR_EACH(c, LOADED) values[i][place][c] = chunk_element(lines[i][place], c, DTYPE);
  // A pixel past the end is skipped. As a zero it would make NaN of an infinity that these taps never meet.
  FOR_EACH(pixel, PIXELS) if (IS_RAGGED == 0 || corner.x + pixel * SPACING < TURNED(SIZE_OF(target)).x) {
    FOR_EACH(c, CHANNELS) {
      const float gradient = chunk_element(gradients[c / LOADED][pixel], c % LOADED, DTYPE);
      FOR_EACH(i, INPUTS) FOR_EACH(tap, TAPS) sums[i][c][tap] = fma(gradient, values[i][PLACE(pixel, tap)][c % LOADED], sums[i][c][tap]);
    }
  }
}

// Adds up the workers' sums for one pair of channels of each team.
void store_taps(uint split, int first_team, int i, int c) {
  [[dont_unroll]] for (uint item = gl_LocalInvocationID.x; item < kTeams * TAPS; item += THREADS) {
    float sum = 0;
    for (int worker = 0; worker < WORKERS; ++worker) sum += worker_sums[item][worker];
    const Team team = team_of(first_team + int(item / TAPS));
    const ivec3 tap = team.first_tap + ivec3(item % TAPS, 0, 0);
    if (all(bvec4(team.exists, tap.x < kSize.x, c < team.block.count, team.first_input + i < args.depth))) {
      const Index offset = filter_offset(team.block, c, team.first_input + i, TURNED(tap));
      store_piece(args.partials, split * args.ld_partials + uint(offset), floatBitsToUint(sum), 4);
    }
  }
}

void main() {
  const uint id = args.first_group + gl_WorkGroupID.x, split = id / args.team_groups, thread = gl_LocalInvocationID.x;
  // Neighbouring threads take what is neighbouring in memory: channels, or pixels.
  const uint own = CHANNELS_LAST == 1 ? thread % kTeams : thread / WORKERS, worker = CHANNELS_LAST == 1 ? thread / kTeams : thread % WORKERS;
  const int first_team = int(id % args.team_groups) * kTeams;
  const Team team = team_of(first_team + int(own));

  FOR_EACH(i, INPUTS) FOR_EACH(c, CHANNELS) FOR_EACH(tap, TAPS) sums[i][c][tap] = 0;
  const int first = int(split) * args.split_length, end = team.exists ? min(first + args.split_length, args.positions) : 0;
  [[dont_unroll]] for (int position = first + int(worker); position < end; position += WORKERS) {
    int image = position;
    const ivec3 corner = take_corner(image), start = corner * kStep + team.first_tap * kGap - kMargin;
    if (is_on_source(start.yz)) add_strip(team, image, corner, start);
  }

  [[dont_unroll]] for (int pair = 0; pair < INPUTS * CHANNELS; ++pair) {
    // The sums are picked by constants, so that they stay in registers.
    FOR_EACH(each, INPUTS * CHANNELS) if (each == pair) {
      FOR_EACH(tap, TAPS) worker_sums[own * TAPS + tap][worker] = sums[each / CHANNELS][each % CHANNELS][tap];
    }
    barrier();
    store_taps(split, first_team, pair / CHANNELS, pair % CHANNELS);
    barrier();
  }
}
