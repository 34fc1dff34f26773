// Shares the tiles of up to CAPACITY tensors among workgroups. It comes after the arguments, which need `tensors` and
// `starts`: where each tensor would start, in GRANULEs of bytes, if it followed the one before.

const int kTileBytes = 16 * THREADS * ITEMS;

// Giving each tensor one workgroup more than its granules fill needs no table that depends on the tile.
Index first_group_of(int tensor) { return (args.starts[tensor] >> findMSB(kTileBytes / GRANULE)) + tensor; }

int tensor_of(Index group) {
  int tensor = 0;
  [[unroll]] for (int leap = CAPACITY / 2; leap > 0; leap /= 2) {
    if (tensor + leap < args.tensors && first_group_of(tensor + leap) <= group) tensor += leap;
  }
  return tensor;
}
