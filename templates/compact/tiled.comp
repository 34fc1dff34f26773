// A workgroup takes one part of the mask, a tile at a time, and starts from the tally's count of the marks before it.
//
// A thread reads ITEMS consecutive elements of the mask, and a running sum numbers their marks. Those go through shared
// memory, so that neighbouring threads then write neighbouring results, however the marks lie.

#if SHUFFLE > 1
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#include "compact/operands.glsl"
#include "compact/marks.glsl"
#include "compact/sums.glsl"

const int kTile = THREADS * ITEMS;

#if LISTS
// Where each mark is in the tile. A spare word after every 32 keeps a full mask's threads in different banks.
shared uint listed[kTile + kTile / 32];
#define LISTED(mark) listed[(mark) + (mark) / 32]

void write_lists(Index tile, Index first_rank, uint marks) {
  for (uint first = THREAD; first < marks; first += BATCH * THREADS) {
    Index places[BATCH];
    uvec4 values[BATCH];
    [[unroll]] for (uint i = 0; i < BATCH; ++i) {
      const uint mark = min(first + i * THREADS, max(marks, 1) - 1);
      places[i] = clamp(tile + int(LISTED(mark)), 0, args.count - 1);
#if HAS_PICKED && HAS_WHOLE
      values[i] = load_bytes(element_at(args.whole, offsets_of(places[i])[kWhole], SIZE_WHOLE), SIZE_WHOLE, SIZE_WHOLE);
#endif
    }
    [[unroll]] for (uint i = 0; i < BATCH; ++i) {
      const Index rank = first + i * THREADS < marks ? first_rank + int(first + i * THREADS) : -1;
#if HAS_PICKED && HAS_WHOLE
      if (rank >= 0 && rank < args.room) store_bytes(element_at(args.picked, rank, SIZE_WHOLE), values[i], SIZE_WHOLE, SIZE_WHOLE);
#endif
#if HAS_COORDINATES
      write_coordinates(rank, places[i]);
#endif
    }
  }
}
#endif

#if HAS_RANKS || HAS_SPREAD
// For each thread, its marks in the low half, and the number of the tile's marks before them in the high one.
shared uint owners[THREADS];

// The latest of the tile's marks at one of its elements, or -1.
int latest_mark(uint element, out bool is_marked) {
  const uint owner = owners[element / ITEMS], bit = 1u << element % ITEMS;
  is_marked = (owner & bit) != 0;
  return int(owner >> 16) + bitCount(owner & 2 * bit - 1) - 1;
}
#endif

#if HAS_RANKS
void write_ranks(Index tile, Index end, Index first_rank) {
  [[unroll]] for (int i = 0; i < ITEMS; ++i) {
    const int element = i * THREADS + THREAD;
    bool is_marked;
    const Index rank = first_rank + latest_mark(element, is_marked);
    if (tile + element < end) WRITE(RANKS, args.ranks, tile + element, rank)
  }
}
#endif

#if HAS_SPREAD
uvec4 spread_element(Index tile, int element, Index first_rank) {
  Address kept = element_at(args.whole, offsets_of(min(tile + element, args.count - 1))[kWhole], SIZE_WHOLE);
#if HAS_PICKED
  bool is_marked;
  const Index rank = first_rank + latest_mark(element, is_marked), nearest = clamp(rank, 0, args.room - 1);
  const bool is_listed = rank == nearest, takes = is_marked && is_listed;
  const Address taken = element_at(args.picked, nearest, SIZE_WHOLE);
#if ADDS
  const uvec4 own = load_bytes(kept, SIZE_WHOLE, SIZE_WHOLE);
  uvec4 sum = uvec4(0);
  PUT_SPREAD(sum, 0, 1, Real(FROM_WHOLE(own, 0)) + READ(PICKED, taken, 0));
  return takes ? sum : own;
#else
  kept = takes ? taken : kept;
#endif
#endif
  return load_bytes(kept, SIZE_WHOLE, SIZE_WHOLE);
}

void write_spread(Index tile, Index end, Index first_rank) {
  [[dont_unroll]] for (int first = THREAD; first < kTile; first += BATCH * THREADS) {
    uvec4 values[BATCH];
    [[unroll]] for (int i = 0; i < BATCH; ++i) values[i] = spread_element(tile, first + i * THREADS, first_rank);
    [[unroll]] for (int i = 0; i < BATCH; ++i) {
      const Index at = tile + first + i * THREADS;
      if (at < end) store_bytes(element_at(args.spread, offsets_of(at)[kSpread], SIZE_WHOLE), values[i], SIZE_WHOLE, SIZE_WHOLE);
    }
  }
}
#endif

void main() {
#if HAS_MASK
  // Workgroups past the last part only fill. The last part goes first, as its mask is likeliest to be in the cache.
  const Index part = max(args.parts - 1 - OWN_GROUP, 0), start = part * args.part_length;
  const Index end = OWN_GROUP < args.parts ? min(start + args.part_length, args.count) : start;
  Index first_rank = index_of(read_long(args.tally, part + 1));
  [[dont_unroll]] for (Index tile = start; tile < end; tile += kTile) {
    uint own = 0, marks;
    [[unroll]] for (int i = 0; i < ITEMS / kChunk; ++i) own |= marks_of_chunk(tile + THREAD * ITEMS + i * kChunk, end) << i * kChunk;
    const uint before = sum_before(bitCount(own), marks);
#if LISTS
    for (uint left = own, mark = before; left != 0; left &= left - 1, ++mark) LISTED(mark) = THREAD * ITEMS + findLSB(left);
#endif
#if HAS_RANKS || HAS_SPREAD
    owners[THREAD] = before << 16 | own;
#endif
    barrier();
#if LISTS
    write_lists(tile, first_rank, marks);
#endif
#if HAS_RANKS
    write_ranks(tile, end, first_rank);
#endif
#if HAS_SPREAD
    write_spread(tile, end, first_rank);
#endif
    first_rank += int(marks);
  }
#endif
#if LISTS
  fill_lists(index_of(read_long(args.tally, 0)));
#endif
}
