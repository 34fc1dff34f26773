// The masks of several dropouts, each dense, aligned and with a draw of its own. They have the bits of random/laws.glsl's DROPOUT.
// A thread draws sixteen neighbours.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "fill/philox.glsl"

BEGIN_ARGUMENTS {
  Address kept[MASKS];
  Index starts[MASKS], lengths[MASKS], count;
  uint seed_low[MASKS], seed_high[MASKS], offset_low[MASKS], offset_high[MASKS];
  uint drop_below[MASKS], first_group;  // of 2^31
} END_ARGUMENTS;

void main() {
  if (OWN_ITEM >= args.count) return;
  int mask = 0;
  [[unroll]] for (int i = 1; i < MASKS; ++i) mask += OWN_ITEM >= args.starts[i] ? 1 : 0;
  const Index item = OWN_ITEM - args.starts[mask], valid = args.lengths[mask] - 16 * item;
  const uvec2 offset = uvec2(args.offset_low[mask], args.offset_high[mask]);
  const uvec2 seed = uvec2(args.seed_low[mask], args.seed_high[mask]);
  uvec4 chunk;
  [[unroll]] for (int quad = 0; quad < 4; ++quad) {
    const uvec4 words = philox(uvec4(words_of(4 * item + quad), offset), seed);
    const uvec4 flags = uvec4(greaterThanEqual(words >> 1, uvec4(args.drop_below[mask])));
    chunk[quad] = flags.x | flags.y << 8 | flags.z << 16 | flags.w << 24;
  }
  const Address at = element_at(args.kept[mask], 16 * item, 1);
  if (valid >= 16) {
    store_bytes(at, chunk, 16, 16);
  } else {
    for (uint i = 0; i < uint(valid); ++i) store_piece(at, i, get_bits(chunk, i, 1).x, 1);
  }
}
