// A workgroup keeps one chunk of a tile of pixels in shared memory, and adds the pieces that reach it in their order. A
// thread has one bin of a piece, and loads the records of BATCH pieces at once.

#define OWN_ARGUMENTS Address image, reaches, pixels, sums; Index width_reciprocal, regions_reciprocal, pieces, tiles_x, tiles_y
#include "region/winners.glsl"
#include "region/marks.glsl"

const int kPixels = TILE_X * TILE_Y;

shared Real tile[WIDTH][kPixels];

int thread;
ivec2 corner;
Index chunk;

// It is -1 where the piece has no bin for this thread.
Index record_of(Index piece) {
  const Index region = peel(piece, args.regions, args.regions_reciprocal);
  const ivec2 bin = (piece == 0 ? ivec2(0) : first_bin_of(piece)) + ivec2(thread % WINDOW, thread / WINDOW);
  const Index record = ((region * (LAST_CHUNK + 1) + chunk) * args.bins[1] + bin.y) * args.bins[0] + bin.x;
  return bin.x < args.bins[0] && bin.y < args.bins[1] ? record : Index(-1);
}

void add_record(ivec4 pixels, Real4 sums) {
  ivec4 xs, ys;
  split_pixels(pixels, xs, ys);
  [[unroll]] for (int j = 0; j < WIDTH; ++j) {
    const uvec2 place = uvec2(ivec2(xs[j], ys[j]) - corner);
    if (place.x < TILE_X && place.y < TILE_Y) tile[j][place.y * TILE_X + place.x] += sums[j];
  }
}

void add_marked(Index first) {
  while (has_marks()) {
    Index records[BATCH];
    [[unroll]] for (int i = 0; i < BATCH; ++i) records[i] = has_marks() ? record_of(first + next_mark()) : Index(-1);
    ivec4 pixels[BATCH];
    Real4 sums[BATCH];
    [[unroll]] for (int i = 0; i < BATCH; ++i) {
      pixels[i] = PIXELS_AT(max(records[i], 0));
      sums[i] = CHUNK_AT(args.sums, max(records[i], 0));
    }
    [[unroll]] for (int i = 0; i < BATCH; ++i) {
      add_record(records[i] < 0 ? ivec4(-1) : pixels[i], sums[i]);
      barrier();
    }
  }
}

void main() {
  thread = int(gl_LocalInvocationID.x);
  corner = ivec2(OWN_GROUP % args.tiles_x * TILE_X, OWN_GROUP / args.tiles_x % args.tiles_y * TILE_Y);
  const Index plane = OWN_GROUP / (args.tiles_x * args.tiles_y);
  const int image = int(plane / (LAST_CHUNK + 1));
  chunk = plane % (LAST_CHUNK + 1);

  for (int place = thread; place < kPixels; place += THREADS) {
    [[unroll]] for (int j = 0; j < WIDTH; ++j) tile[j][place] = 0;
  }
  for (Index first = 0; first < args.pieces; first += 32 * kWords) {
    mark_pieces(first, args.pieces, image, corner, ivec2(TILE_X, TILE_Y));
    add_marked(first);
  }
  for (int place = thread; place < kPixels; place += THREADS) {
    const ivec2 pixel = corner + ivec2(place % TILE_X, place / TILE_X);
    if (pixel.x >= args.sizes[0] || pixel.y >= args.sizes[1]) continue;
    Real4 sum = Real4(0);
    [[unroll]] for (int j = 0; j < WIDTH; ++j) sum[j] = tile[j][place];
    WRITE_CHUNK(IMAGE, args.image, image * args.image_strides[0] + PIXEL_OFFSET(pixel.x, pixel.y), args.image_strides[1], chunk, sum)
  }
}
