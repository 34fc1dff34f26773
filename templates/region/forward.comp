// A thread has one bin and CHUNKS chunks. LANES neighbouring threads share the bin, and together have a slab of the
// channels. Threads then follow the bins of the region, whose pixels are near each other. Unless channels come last,
// all regions take one slab before the next, so that its planes stay in the cache.

#define OWN_ARGUMENTS                     \
  Address image, values, indices, faults; \
  Index slabs, slabs_reciprocal, regions_reciprocal, bin_reciprocals[2]; \
  uint code
#define THREAD_CHUNKS CHUNKS
#define CHUNK_STEP LANES
#include "region/pooling.glsl"
#include "region/faults.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  Index rest = OWN_GROUP * (THREADS / LANES) + int(gl_LocalInvocationID.x / LANES);
  ivec2 bin;
  [[unroll]] for (int axis = 0; axis < 2; ++axis) bin[axis] = int(peel(rest, args.bins[axis], args.bin_reciprocals[axis]));
#if CHANNELS_LAST
  const Index slab = peel(rest, args.slabs, args.slabs_reciprocal), region = rest;
#else
  const Index region = peel(rest, args.regions, args.regions_reciprocal), slab = rest;
#endif
  first_chunk = slab * (LANES * CHUNKS) + int(gl_LocalInvocationID.x % LANES);
  const int image = image_of(region);
  across = extent_of(region, 0);
  down = extent_of(region, 1);
  source = IMAGE_OFFSET(image, bin);

  const ivec2 columns = steps_of(across, bin.x, args.sizes[0]), rows = image < 0 ? ivec2(0) : steps_of(down, bin.y, args.sizes[1]);
  if (count_of(columns) * count_of(rows) > MOST_SERIAL) return;  // region/long_bins.comp takes it
  pool(bin, columns, rows, ivec2(0), ivec2(1));
  store_bin(region, bin, image < 0 ? uintBitsToFloat(0x7fc00000u) : bin_factor(columns, rows));
  if (image < 0) report_image_of(region);
}
