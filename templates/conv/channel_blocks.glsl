// The target's channels in blocks of CHANNELS, which are of one group, or if DEPTHWISE of one group each.

struct Block {
  int group;
  int first, count;  // the first channel within the group, and the channels from it to the group's end
};

Block block_of(int number) {
  if (DEPTHWISE == 1) return Block(CHANNELS * number, 0, CHANNELS);
  const int first = CHANNELS * take(number, args.group_blocks, args.group_blocks_reciprocal);
  return Block(number, first, args.width - first);
}

// Among all of the target's. Channels past the end repeat the last; their results are never stored.
int channel_of(Block block, int c) { return DEPTHWISE == 1 ? block.group + c : block.group * args.width + block.first + min(c, block.count - 1); }

Index filter_offset(Block block, int c, int source_channel, ivec3 tap) {
  if (DEPTHWISE == 1) return Index(block.group + c) * kTaps + (tap.z * KERNEL_Y + tap.y) * KERNEL_X + tap.x;
  return weight_offset(block.group, block.first + min(c, block.count - 1), source_channel, tap, CHANNELS_LAST == 1);
}
