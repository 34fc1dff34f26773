// The BM x BN tile of C that a workgroup owns, and its share of K.

#define BYTES BYTES_OF(DTYPE)

struct Tile {
  uint row, column;
  uint matrix, slab;
  uint k_begin, k_count;
};

// Workgroups walk down a band of tile rows before they move right, so those that run together share cache lines.
Tile find_tile() {
  const uint tiles_m = CEIL_DIV(args.m, BM), tiles_n = CEIL_DIV(args.n, BN);
  uint id = args.first_group + gl_WorkGroupID.x;
  Tile tile = Tile(0, 0, 0, 0, 0, 0);
  // The branches spare short kernels the divisions.
  if (id >= tiles_m * tiles_n) {
    tile.slab = id / (tiles_m * tiles_n);
    id -= tile.slab * tiles_m * tiles_n;
    tile.matrix = tile.slab / args.splits;
    tile.k_begin = (tile.slab - tile.matrix * args.splits) * args.split_length;
  }
  if (tiles_m > 1) {
    const uint first_row = id / (args.band_height * tiles_n) * args.band_height;
    const uint height = min(args.band_height, tiles_m - first_row);
    id -= first_row * tiles_n;
    tile.row = (first_row + id % height) * BM;
    id /= height;
  }
  tile.column = id * BN;
  tile.k_count = min(args.split_length, args.k - tile.k_begin);
  return tile;
}
