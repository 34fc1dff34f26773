// staged_fragments.glsl for f32, whose tiles end in special_sums.glsl.

#ifndef INTERFACE_ONLY
#define main main_for_halves
#endif
#include "gemm/staged_fragments.glsl"

shared uint has_suspects;

#ifndef INTERFACE_ONLY
#undef main
#include "gemm/special_sums.glsl"

void main() {
  const Tile tile = find_tile();
  clear_suspects();
  clear_sums();
  if (tile.k_count == 0) barrier();  // any other tile has some on its way
  accumulate(tile);
  finish_tile(tile);
}
#endif
