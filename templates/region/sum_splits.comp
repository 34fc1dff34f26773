// Adds the partial gradients of a chunk of a pixel, in their order.

#define OWN_ARGUMENTS Address image, partials; Index own_windows
#include "region/bins.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  Real4 sum = Real4(0);
  for (int i = 0; i < SPLIT; ++i) sum += CHUNK_AT(args.partials, i * args.count + OWN_ITEM);
  const Index row = OWN_ITEM / args.sizes[0], plane = row / args.sizes[1], window = plane / (LAST_CHUNK + 1);
  const Index target = window / args.own_windows * args.image_strides[0] + window % args.own_windows * args.image_strides[4] +
                       PIXEL_OFFSET(OWN_ITEM % args.sizes[0], row % args.sizes[1]);
  WRITE_CHUNK(IMAGE, args.image, target, args.image_strides[1], plane % (LAST_CHUNK + 1), sum)
}
