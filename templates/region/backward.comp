// The image's gradient. A workgroup has a tile of pixels and CHUNKS chunks, and a thread has one of the pixels.
//
// The workgroup marks the pieces that reach its tile, and takes those in their order, kSlots at a time. Their weights are
// separable, so one thread finds those of each row and each column of the tile, for all threads and channels. Where each
// bin has channels of its own, a window is one bin, and a workgroup has the channels of one window.

#define OWN_ARGUMENTS                              \
  Address image, values, indices, reaches, partials; \
  Index regions_reciprocal, pieces, slabs, own_windows, tiles_x, tiles_y, split_pieces, split_groups
#include "region/pieces.glsl"
#include "region/marks.glsl"

const int kTileY = THREADS / TILE_X, kLines = TILE_X + kTileY, kSlots = THREADS / kLines;

shared Real shares[WINDOW][THREADS];  // of a line of a slot, in each bin of the window
shared uint takers[THREADS];          // a bit for each bin that takes that line
shared Index slot_regions[kSlots];
shared ivec2 slot_bins[kSlots];

int thread, image;
ivec2 corner, pixel;
Index first_chunk;
Real4 sums[CHUNKS];

void fill_line(Index piece) {
  const int line = thread % kLines, axis = int(line >= TILE_X), position = axis == 0 ? corner.x + line : corner.y + line - TILE_X;
  const Index region = peel(piece, args.regions, args.regions_reciprocal);
  const ivec2 first = first_bin_of(piece);
  const Extent extent = extent_of(region, axis);
  const int first_bin = axis == 0 ? first.x : first.y, size = axis == 0 ? args.sizes[0] : args.sizes[1];
  const int bins = min((axis == 0 ? args.bins[0] : args.bins[1]) - first_bin, WINDOW);
  uint bits = 0;
  [[dont_unroll]] for (int i = 0; i < bins; ++i) {
    Real share;
    if (find_share(extent, first_bin + i, position, size, share)) bits |= 1u << i;
    shares[i][thread] = share;
  }
  takers[thread] = bits;
  if (line > 0) return;
  slot_regions[thread / kLines] = region;
  slot_bins[thread / kLines] = first;
}

void add_bin(Index region, ivec2 bin, Real share) {
  [[unroll]] for (int i = 0; i < CHUNKS; ++i) {
    Real4 grads;
    READ_CHUNK(VALUES, grads, args.values, VALUE_OFFSET(region, bin), args.values_strides[1], first_chunk + i)
#if POOLING == MAXIMUM
    [[unroll]] for (int j = 0; j < WIDTH; ++j) {
      const Index channel = min(4 * (first_chunk + i) + j, args.channels - 1);
      const int winner = int(Load4(index_address(args.indices, region, channel, bin)).at[0]);
      grads[j] = winner == pixel.y * args.sizes[0] + pixel.x ? grads[j] : 0;
    }
#endif
    sums[i] += share * grads;
  }
}

void add_slot(int slot) {
  const int column = slot * kLines + thread % TILE_X, row = slot * kLines + TILE_X + thread / TILE_X;
  const uint across = takers[column];
  for (uint rows = across == 0 ? 0 : takers[row]; rows != 0; rows &= rows - 1) {
    for (uint columns = across; columns != 0; columns &= columns - 1) {
      const ivec2 bin = ivec2(findLSB(columns), findLSB(rows));
      add_bin(slot_regions[slot], slot_bins[slot] + bin, shares[bin.x][column] * shares[bin.y][row]);
    }
  }
}

void add_marked(Index first) {
  while (has_marks()) {
    int filled = 0, own = -1;
    while (filled < kSlots && has_marks()) {
      const int mark = next_mark();
      if (filled++ == thread / kLines) own = mark;
    }
    if (own >= 0) fill_line(first + own);
    barrier();
    for (int slot = 0; slot < filled; ++slot) add_slot(slot);
    barrier();
  }
}

void main() {
  thread = int(gl_LocalInvocationID.x);
  Index rest = OWN_GROUP % args.split_groups;
  corner = ivec2(rest % args.tiles_x * TILE_X, rest / args.tiles_x % args.tiles_y * kTileY);
  rest /= args.tiles_x * args.tiles_y;
  first_chunk = rest % args.slabs * CHUNKS;
  const Index window = rest / args.slabs % args.own_windows, split = OWN_GROUP / args.split_groups;
  image = int(rest / args.slabs / args.own_windows);
  pixel = corner + ivec2(thread % TILE_X, thread / TILE_X);

  [[unroll]] for (int i = 0; i < CHUNKS; ++i) sums[i] = Real4(0);
  const Index start = window * args.pieces + split * args.split_pieces, end = min(start + args.split_pieces, (window + 1) * args.pieces);
  for (Index first = start; first < end; first += 32 * kWords) {
    mark_pieces(first, end, image, corner, ivec2(TILE_X, kTileY));
    add_marked(first);
  }

  if (pixel.x >= args.sizes[0] || pixel.y >= args.sizes[1]) return;
  [[unroll]] for (int i = 0; i < CHUNKS; ++i) {
#if SPLIT > 1
    const Index plane = ((split * args.batch + image) * args.own_windows + window) * (LAST_CHUNK + 1) + first_chunk + i;
    if (first_chunk + i <= LAST_CHUNK) CHUNK_AT(args.partials, (plane * args.sizes[1] + pixel.y) * args.sizes[0] + pixel.x) = sums[i];
#else
    const Index target = image * args.image_strides[0] + window * args.image_strides[4] + PIXEL_OFFSET(pixel.x, pixel.y);
    WRITE_CHUNK(IMAGE, args.image, target, args.image_strides[1], first_chunk + i, sums[i])
#endif
  }
}
