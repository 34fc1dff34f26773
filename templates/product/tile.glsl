// The arguments of the tiled kernels, the BM x BN tile that a workgroup owns, and where its sums go.
// With split-K those are `partials`: a dense slab for each split of each matrix.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address left, right, target, partials;
  Index count, m, n, extent, splits, split_length, left_strides[3], right_strides[3], target_strides[3];
  uint first_group;
} END_ARGUMENTS;

#define THREAD int(gl_LocalInvocationID.x)

// K counts in the units of the manifest's `extent`.
struct Tile {
  Index slab, matrix, row, column, k_begin, k_count;
};

// Workgroups walk down a band of tile rows before they move right, so those that run together share cache lines.
Tile find_tile() {
  const Index kBand = 8, down = CEIL_DIV(args.m, BM), across = CEIL_DIV(args.n, BN);
  const Index slab = OWN_GROUP / (down * across), in_slab = OWN_GROUP - slab * down * across;
  const Index first_row = in_slab / (kBand * across) * kBand, height = min(kBand, down - first_row), in_band = in_slab - first_row * across;
  const Index matrix = slab / args.splits, k_begin = (slab - matrix * args.splits) * args.split_length;
  return Tile(slab, matrix, (first_row + in_band % height) * BM, in_band / height * BN, k_begin, min(args.split_length, args.extent - k_begin));
}

Index target_offset(Index matrix, Index row, Index column) {
  return matrix * args.target_strides[0] + row * args.target_strides[1] + column * args.target_strides[2];
}

void put_sum(Tile tile, Index row, Index column, Real sum) {
  if (row >= args.m || column >= args.n) return;
#if PARTIAL
  uvec4 bits = uvec4(0);
  PUT_REAL(bits, 0, 1, sum);
  store_bytes(element_at(args.partials, (tile.slab * args.m + row) * args.n + column, REAL_SIZE), bits, REAL_SIZE, REAL_SIZE);
#else
  WRITE(TARGET, args.target, target_offset(tile.matrix, row, column), sum)
#endif
}

// An operand as lines of K: the rows of the left one, or the columns of the right one.
struct Lines {
  Address first;
  Index count, pitch, step;  // the last two count elements, from line to line and along K
};

// One that pack.comp has rewritten has dense lines of `packed` elements.
Lines lines_of(const bool is_left, Index matrix, const bool is_packed, Index packed) {
  const Index count = is_left ? args.m : args.n;
  const Index stride = is_packed ? count * packed : is_left ? args.left_strides[0] : args.right_strides[0];
  const Address first = element_at(is_left ? args.left : args.right, matrix * stride, is_left ? SIZE_LEFT : SIZE_RIGHT);
  if (is_packed) return Lines(first, count, packed, 1);
  return is_left ? Lines(first, count, args.left_strides[1], args.left_strides[2]) : Lines(first, count, args.right_strides[2], args.right_strides[1]);
}
