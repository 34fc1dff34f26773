// A workgroup compares THREADS boxes of the band with THREADS rivals: better boxes of the band, or survivors.

#include "suppress/band.glsl"

shared Real4 rivals[THREADS];

void main() {
  const int thread = int(gl_LocalInvocationID.x), tiles = args.tiles;
  const int tile = int(OWN_GROUP) % tiles, rival_tile = int(OWN_GROUP) / tiles, own = tile * THREADS + thread;
  const bool is_within = rival_tile < tiles;
  const int first_rival = (is_within ? rival_tile : rival_tile - tiles) * THREADS;
  const int rival_count = (is_within ? (tile + 1) * THREADS : kept_so_far()) - first_rival;
  if (rival_count <= 0 || tile * THREADS >= BOX_COUNT) return;
  if (rival_tile == 0 && own < BOX_COUNT) write_long(args.kept, FIRST_BOX + own, uvec2(-1));  // unless a sweep keeps so many
  rivals[thread] = is_within ? box_at(position_of(first_rival + thread)) : SURVIVOR(first_rival + min(thread, rival_count - 1));
  const Real4 box = box_at(position_of(own));
  barrier();

  for (int word = 0; word < THREADS / 32; ++word) {
    uint bits = 0;
    for (int i = 0; i < 32; ++i) bits |= uint(covers(rivals[32 * word + i], box)) << i;
    if (is_within) {
      const int better = clamp(own - first_rival - 32 * word, 0, 32);
      Store4(args.overlaps).at[(first_rival / 32 + word) * BAND + own] = better == 32 ? bits : bits & (1u << better) - 1;
    } else if (bits != 0) {
      Store4(args.is_beaten).at[own] = 1;
    }
  }
}
