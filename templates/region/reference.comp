// What candidates are compared with: a thread for each result, which sums the products of its bins and pixels.

#define OWN_ARGUMENTS Address image, values, indices
#include "region/bins.glsl"

#if PASS == FORWARD
void main() {
  if (OWN_ITEM >= args.count) return;
  const Index row = OWN_ITEM / args.bins[0], plane = row / args.bins[1], channel = plane % args.channels, region = plane / args.channels;
  const ivec2 bin = ivec2(OWN_ITEM % args.bins[0], row % args.bins[1]);
  const Extent across = extent_of(region, 0), down = extent_of(region, 1);
  const ivec2 columns = pixels_of(across, bin.x, bin.x + 1, args.sizes[0]), rows = pixels_of(down, bin.y, bin.y + 1, args.sizes[1]);
  const Index source = IMAGE_OFFSET(image_of(region), bin) + channel * args.image_strides[1];
  Real result = 0;
  int index = POOLING == MAXIMUM ? -1 : int(OWN_ITEM % (args.channels * args.bins[0] * args.bins[1]));
  for (int y = rows.x; y < rows.y; ++y) {
    for (int x = columns.x; x < columns.y; ++x) {
      Real2 shares;
      if (!find_share(across, bin.x, x, args.sizes[0], shares.x) || !find_share(down, bin.y, y, args.sizes[1], shares.y)) continue;
      const Real pixel = READ(IMAGE, args.image, source + PIXEL_OFFSET(x, y));
      if (POOLING != MAXIMUM) {
        result += shares.x * shares.y * pixel;
      } else if (index < 0 || pixel > result) {
        result = pixel;
        index = y * args.sizes[0] + x;
      }
    }
  }
  WRITE(VALUES, args.values, VALUE_OFFSET(region, bin) + channel * args.values_strides[1], result)
#if HAS_INDICES
  Store4(index_address(args.indices, region, channel, bin)).at[0] = uint(index);
#endif
}
#else
void main() {
  if (OWN_ITEM >= args.count) return;
  const int own_bins = IS_SENSITIVE == 1 ? args.bins[0] * args.bins[1] : 1;
  const Index row = OWN_ITEM / args.sizes[0], plane = row / args.sizes[1], channel = plane / own_bins % args.channels;
  const int image = int(plane / own_bins / args.channels), own_bin = int(plane % own_bins);
  const ivec2 pixel = ivec2(OWN_ITEM % args.sizes[0], row % args.sizes[1]), first = ivec2(own_bin % args.bins[0], own_bin / args.bins[0]);
  const ivec2 end = IS_SENSITIVE == 1 ? first + 1 : ivec2(args.bins[0], args.bins[1]);
  Real sum = 0;
  for (Index region = 0; region < args.regions; ++region) {
    if (image_of(region) != image) continue;
    const Extent down = extent_of(region, 1);
    for (ivec2 bin = first; bin.y < end.y; ++bin.y) {
      Real2 shares;
      if (!find_share(down, bin.y, pixel.y, args.sizes[1], shares.y)) continue;
      const Extent across = extent_of(region, 0);
      for (bin.x = first.x; bin.x < end.x; ++bin.x) {
        if (!find_share(across, bin.x, pixel.x, args.sizes[0], shares.x)) continue;
        if (POOLING == MAXIMUM && Load4(index_address(args.indices, region, channel, bin)).at[0] != pixel.y * args.sizes[0] + pixel.x) continue;
        sum += shares.x * shares.y * READ(VALUES, args.values, VALUE_OFFSET(region, bin) + channel * args.values_strides[1]);
      }
    }
  }
  WRITE(IMAGE, args.image, IMAGE_OFFSET(image, first) + channel * args.image_strides[1] + PIXEL_OFFSET(pixel.x, pixel.y), sum)
}
#endif
