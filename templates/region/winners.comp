// A workgroup has one channel of a tile. A thread takes ITEMS bins of the listed lines at a time.

#define OWN_ADDRESSES image, values, indices
#define OWN_NUMBERS Index bin_reciprocals[2]
#include "region/winners.glsl"

struct Total {
  Real value;
  uint count;
};
#define FOR_EACH_ITEM(i) [[unroll]] for (int i = 0; i < ITEMS; ++i)
#include "scatter/tile.glsl"

Index tile, channel;
Address list;
int entries;

void load_batch(int batch) {
  FOR_EACH_ITEM(i) cells[i] = -1;
  if (entries == 0) return;
  FOR_EACH_ITEM(i) {
    const int entry = (batch * ITEMS + i) * THREADS + int(gl_LocalInvocationID.x);
    Index listed = min(entry, entries - 1);
    ivec2 bin;
    bin.x = int(peel(listed, args.bins[0], args.bin_reciprocals[0]));
    Index region = Index(Load4(list).at[int(listed)]);
    bin.y = int(peel(region, args.bins[1], args.bin_reciprocals[1]));
    const uint cell = Load4(index_address(args.indices, region, channel, bin)).at[0] - first_pixel_of(tile);
    values[i] = READ(VALUES, args.values, VALUE_OFFSET(region, bin) + channel * args.values_strides[1]);
    cells[i] = entry < entries && cell < pixel_count_of(tile) ? int(cell) : -1;
  }
}

void main() {
  tile = OWN_GROUP / args.channels;
  channel = OWN_GROUP % args.channels;
  const uvec2 listing = read_long(args.directory, tile);
  list = advance(lists_at(tile), listing.x, 4);
  entries = int(listing.y) * args.bins[0];
  accumulate_tile(pixel_count_of(tile), max(CEIL_DIV(entries, THREADS * ITEMS), 1));
  const Index plane = tile / args.tiles * args.image_strides[0] + channel * args.image_strides[1];
  for (int cell = int(gl_LocalInvocationID.x); cell < pixel_count_of(tile); cell += THREADS) {
    Index y = first_pixel_of(tile) + cell;
    const Index x = peel(y, args.sizes[0], args.width_reciprocal);
    WRITE(IMAGE, args.image, plane + PIXEL_OFFSET(x, y), total_of(cell).value)
  }
}
