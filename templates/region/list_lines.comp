// A workgroup makes one tile's list. A region's lines stay together, so that neighbouring threads will read neighbours.

#define OWN_ADDRESSES faults
#define OWN_NUMBERS uint code
#include "region/winners.glsl"
#include "region/faults.glsl"

shared int start, listed;

void main() {
  const Index tile = OWN_GROUP;
  const int thread = int(gl_LocalInvocationID.x), first_pixel = first_pixel_of(tile);
  const int top = first_pixel / args.sizes[0], bottom = (first_pixel + pixel_count_of(tile) - 1) / args.sizes[0];
  if (thread == 0) start = listed = 0;
  barrier();
  int earlier = 0;
  for (Index region = thread; region < args.regions; region += THREADS) earlier += int(image_of(region) < tile / args.tiles);
  atomicAdd(start, earlier * args.bins[1]);
  barrier();
  for (Index region = thread; region < args.regions; region += THREADS) {
    const int image = image_of(region);
    if (image < 0 && tile == 0) report_image_of(region);
    if (image != tile / args.tiles) continue;
    const Extent down = extent_of(region, 1);
    int first = 0, end = 0;
    for (int line = 0; line < args.bins[1]; ++line) {
      const ivec2 rows = pixels_of(down, line, line + 1, args.sizes[1]);
      first += int(rows.y <= top);
      end += int(rows.x <= bottom);
    }
    if (first >= end) continue;
    const int place = start + atomicAdd(listed, end - first) - first;
    for (int line = first; line < end; ++line) Store4(lists_at(tile)).at[place + line] = uint(region * args.bins[1] + line);
  }
  barrier();
  if (thread == 0) write_long(args.directory, tile, uvec2(start, listed));
}
