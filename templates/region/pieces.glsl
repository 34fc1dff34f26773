// The gradient cuts each region into pieces of WINDOW x WINDOW bins. Pieces count through the regions first, and then
// through the windows. `reaches` has a box of pixels for each, whose rows count through all the images.

#include "region/bins.glsl"

layout(buffer_reference, buffer_reference_align = 16, std430) buffer StoredReach { ivec4 box; };  // left, right, top, bottom
#define REACH_OF(piece) StoredReach(element_at(args.reaches, piece, 16)).box

ivec2 first_bin_of(Index window) {
  const int across = CEIL_DIV(args.bins[0], WINDOW);
  return ivec2(int(window) % across, int(window) / across) * WINDOW;
}
