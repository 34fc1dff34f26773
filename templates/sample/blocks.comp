// Sums the blocks of one level that lie within a cell. A thread has one tap and one chunk of a block.

#define OWN_ARGUMENTS                                \
  Address cells, order, records, partials, values;   \
  Index cell_count, entries, values_strides[3], chunks_reciprocal; \
  int level
#include "sample/entries.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  Index rest = OWN_ITEM;
  const Index chunk = peel(rest, LAST_CHUNK + 1, args.chunks_reciprocal);
  const int tap = int(rest % TAP_COUNT), step = 1 << (args.level - 1) * BLOCK_BITS;
  const Index first = rest / TAP_COUNT * step * kBlock, cell = CELL_OF_ENTRY(first);
  if (cell != CELL_OF_ENTRY(first + step * kBlock - 1) || cell == args.cell_count) return;

  Real4 sum = Real4(0);
  if (args.level > 1) {
    for (int i = 0; i < kBlock; ++i) sum += CHUNK_AT(args.partials, partial_of(args.level - 1, first + i * step, tap) + chunk);
  } else {
    const Index plane = divide(POINT_OF_ENTRY(first), args.point_count, args.point_reciprocal);
    for (int i = 0; i < kBlock; ++i) {
      const Index point = POINT_OF_ENTRY(first + i) - plane * args.point_count;
      const Real4 at = record_of(first + i);
      Real weight = at.w;
      [[unroll]] for (int axis = 0; axis < RANK; ++axis) weight *= weights_of(at[axis])[split_tap(tap)[axis]];
      Real4 grads;
      READ_CHUNK(VALUES, grads, args.values, PLANE_OFFSET(values_strides, plane) + point * args.values_strides[2], args.values_strides[1], chunk)
      sum += weight * grads;
    }
  }
  CHUNK_AT(args.partials, partial_of(args.level, first, tap) + chunk) = sum;
}
