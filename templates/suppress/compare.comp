// A workgroup compares THREADS boxes of the band with THREADS rivals: better boxes of the band, or survivors.

#include "suppress/band.glsl"
#include "math/exponential.glsl"

shared Real4 rivals[THREADS];

precise Real area_of(Real4 box) { return (box.z - box.x) * (box.w - box.y); }

// Each step rounds as torchvision's does on the CPU, so that a tie with the threshold goes the same way.
bool covers(Real4 rival, Real4 box) {
  precise Real2 sides = max(min(rival.zw, box.zw) - max(rival.xy, box.xy), 0);
  precise Real intersection = sides.x * sides.y;
  if (!(intersection > 0) && args.threshold >= 0) return false;
  precise Real united = area_of(rival) + area_of(box) - intersection;
  return math_div(intersection, united) > args.threshold;
}

void main() {
  const int thread = int(gl_LocalInvocationID.x), tiles = CEIL_DIV(args.box_count, THREADS);
  const int tile = int(OWN_GROUP) % tiles, rival_tile = int(OWN_GROUP) / tiles, own = tile * THREADS + thread;
  const bool is_within = rival_tile < tiles;
  const int first_rival = (is_within ? rival_tile : rival_tile - tiles) * THREADS;
  const int rival_count = (is_within ? (tile + 1) * THREADS : kept_so_far()) - first_rival;
  if (rival_count <= 0) return;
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
