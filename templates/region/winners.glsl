// The gradient of maxima cuts each image into `tiles` of `span` consecutive pixels. A line is a row of a region's bins, and
// each tile has a list of the lines that reach it. A list may have any order, as the sums are exact. A region has only one
// image, so the tiles at one place of all images share room for all `lines`. `directory` has each list's start and length.

#define OWN_ARGUMENTS Address directory, lists, OWN_ADDRESSES; Index width_reciprocal; int lines, tiles, span; OWN_NUMBERS
#include "region/bins.glsl"

Address lists_at(Index tile) { return advance(args.lists, uint(tile % args.tiles), 4 * args.lines); }
int first_pixel_of(Index tile) { return int(tile % args.tiles) * args.span; }
int pixel_count_of(Index tile) { return min(args.span, args.sizes[0] * args.sizes[1] - first_pixel_of(tile)); }
