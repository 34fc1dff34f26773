// Reports a region whose image does not exist. It comes after bins.glsl, whose arguments then need `faults` and `code`.

#include "common/faults.glsl"

void report_image_of(Index region) {
  const int image = whole_between(READ(IMAGES, args.images, region * args.images_stride), -kFarthest, kFarthest);
  if (args.code != 0) report(uvec2(image, image >> 31), Index(args.batch));
}
