// What the passes over the entries share. `records` has each entry's coordinates and factor.
//
// No thread may walk all the entries of a crowded cell. So the entries form blocks of 32, 32^2 and 32^3, which are the
// levels 1 to 3, and a block that lies within one cell is summed beforehand, for each tap, into `partials`.

#include "sample/cells.glsl"

#if RECORD_LENGTH == 2
layout(buffer_reference, buffer_reference_align = 2 * REAL_SIZE, std430) buffer StoredRecord { Real2 value; };
Real4 record_of(Index entry) { return Real4(StoredRecord(element_at(args.records, entry, 2 * REAL_SIZE)).value, 0, 1); }
void set_record(Index entry, Real4 at) { StoredRecord(element_at(args.records, entry, 2 * REAL_SIZE)).value = at.xy; }
#elif RECORD_LENGTH == 4
Real4 record_of(Index entry) { return CHUNK_AT(args.records, entry); }
void set_record(Index entry, Real4 at) { CHUNK_AT(args.records, entry) = at; }
#else
Real4 record_of(Index entry) { return Real4(0, 0, 0, 1); }
void set_record(Index entry, Real4 at) {}
#endif

#define CELL_OF_ENTRY(entry) read_index(args.cells, entry, SIZE_CELLS)
#define POINT_OF_ENTRY(entry) read_index(args.order, entry, SIZE_ORDER)

const int kBlock = 1 << BLOCK_BITS;

ivec3 split_tap(int tap) { return ivec3(tap % TAPS, tap / TAPS % TAPS, tap / (TAPS * TAPS)); }

// Of the first chunk, for the block that starts at `entry`.
Index partial_of(int level, Index entry, int tap) {
  const Index before = (level > 1 ? args.entries >> BLOCK_BITS : 0) + (level > 2 ? args.entries >> 2 * BLOCK_BITS : 0);
  return ((before + (entry >> level * BLOCK_BITS)) * TAP_COUNT + tap) * (LAST_CHUNK + 1);
}
