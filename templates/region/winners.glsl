// The gradient of maxima cuts each image into `tiles` of `span` consecutive pixels. A line is a row of a region's bins, and
// each tile has a list of the lines that reach it, after their number. A list may have any order, as the sums are exact.

#define OWN_ARGUMENTS Address lists, OWN_ADDRESSES; Index list_length, width_reciprocal; int tiles, span; OWN_NUMBERS
#include "region/bins.glsl"

Address list_of(Index tile) { return element_at(args.lists, tile * args.list_length, 4); }
int first_pixel_of(Index tile) { return int(tile % args.tiles) * args.span; }
int pixel_count_of(Index tile) { return min(args.span, args.sizes[0] * args.sizes[1] - first_pixel_of(tile)); }
