// A thread for each piece finds the pixels that it may reach.

#define OWN_ARGUMENTS Address reaches, faults; Index regions_reciprocal; uint code
#include "region/pieces.glsl"
#include "region/faults.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  Index window = OWN_ITEM;
  const Index region = peel(window, args.regions, args.regions_reciprocal);
  const ivec2 first = first_bin_of(window), end = min(first + WINDOW, ivec2(args.bins[0], args.bins[1]));
  const int image = image_of(region);
  const ivec2 columns = pixels_of(extent_of(region, 0), first.x, end.x, args.sizes[0]);
  const ivec2 rows = pixels_of(extent_of(region, 1), first.y, end.y, args.sizes[1]);
  REACH_OF(OWN_ITEM) = image < 0 ? ivec4(0) : ivec4(columns, rows + image * args.sizes[1]);
  if (image < 0) report_image_of(region);
}
