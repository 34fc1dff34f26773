// The arguments of the family's kernels. `whole`, `spread` and `ranks` have the mask's shape. `picked` and
// `coordinates` are lists, with an entry for each mark that they have room for.

#define STRIDE_SETS 2
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address mask, tally;
#if HAS_WHOLE
  Address whole;
#endif
#if HAS_PICKED
  Address picked;
#endif
#if HAS_SPREAD
  Address spread;
#endif
#if HAS_RANKS
  Address ranks;
#endif
#if HAS_COORDINATES
  Address coordinates;
#if SIZE_COORDINATES == 8
  int64_t filler;
#else
  int filler;
#endif
  Index coordinate_room, coordinate_strides[2], sizes[AXES], reciprocals[AXES];
#endif
#if NUMBERS > 0
  Index numbers[NUMBERS];
#endif
  Index count, room, part_length, parts, threads;
  uint first_group;
} END_ARGUMENTS;

const uint kWhole = 0, kSpread = 1;

Offsets offsets_of(Index index) {
  Offsets offsets = no_offsets();
  WALK
  return offsets;
}

#if HAS_COORDINATES
#define COORDINATE_AT(rank, axis) ((rank) * args.coordinate_strides[0] + (axis) * args.coordinate_strides[1])

void write_coordinates(Index rank, Index at) {
  if (rank < 0 || rank >= args.coordinate_room) return;
  [[unroll]] for (int axis = AXES - 1; axis > 0; --axis) {
    const Index position = peel(at, args.sizes[axis], args.reciprocals[axis]);
    WRITE(COORDINATES, args.coordinates, COORDINATE_AT(rank, axis), position)
  }
  WRITE(COORDINATES, args.coordinates, COORDINATE_AT(rank, 0), at)
}
#endif

// All the `threads` of the pass share out the entries that no mark reaches.
void fill_lists(Index total) {
  total = max(total, 0);
#if HAS_COORDINATES
  for (Index rank = min(total, args.coordinate_room) + OWN_ITEM; rank < args.coordinate_room; rank += args.threads) {
    [[unroll]] for (int axis = 0; axis < AXES; ++axis) WRITE(COORDINATES, args.coordinates, COORDINATE_AT(rank, axis), args.filler)
  }
#endif
#if HAS_PICKED
  for (Index rank = min(total, args.room) + OWN_ITEM; rank < args.room; rank += args.threads) {
    store_bytes(element_at(args.picked, rank, SIZE_PICKED), uvec4(0), SIZE_PICKED, SIZE_PICKED);
  }
#endif
}
