// The values and their positions are [slabs, entries, columns], and the table and its base [slabs, places, columns].
// Each of those axes may be several, with any strides. A *cell* is an element of the table.

#define STRIDE_SETS 4
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address values, indices, table, faults;
#if HAS_BASE && !IS_IN_PLACE
  Address base;
#endif
  OWN_ARGUMENTS
#if NUMBERS > 0
  Index numbers[NUMBERS];
#endif
  Index entries, places;
#if HAS_COLUMNS
  Index columns, columns_reciprocal;
#endif
#if HAS_PADDING
  Index padding;
#endif
  uint code, first_group;
} END_ARGUMENTS;

#include "index/faults.glsl"
#include "index/fold.glsl"

const int kIndices = 3;

// For a kernel in which a thread has ITEMS.
#define FOR_EACH_ITEM(i) [[unroll]] for (int i = 0; i < ITEMS; ++i)
#define ITEM(i) ((OWN_GROUP * ITEMS + (i)) * THREADS + int(gl_LocalInvocationID.x))

#if HAS_COLUMNS
#define COLUMN_COUNT args.columns
#define PEEL_COLUMN(index) peel(index, args.columns, args.columns_reciprocal)
#else
#define COLUMN_COUNT 1
#define PEEL_COLUMN(index) Index(0)
#endif

Offsets line_offsets(Index slab, Index column) {
  Offsets offsets = no_offsets();
  Index index = slab;
  WALK_SLABS
  index = column;
  WALK_COLUMNS
  return offsets;
}

struct Entry {
  Real value;
  Index place;  // -1 if it is left out
};

Entry load_entry(Index slab, Index index, Index column) {
  Offsets offsets = line_offsets(slab, column);
  WALK_ENTRIES
  const uvec2 words = read_position(args.indices, offsets[kIndices], SIZE_INDICES);
  const Real value = READ(VALUES, args.values, offsets[kValues]);
  const Index given = index_of(words), place = WRAPS == 1 && given < 0 ? given + args.places : given;
  bool is_kept = check_position(words, place, args.places);
#if HAS_PADDING
  is_kept = is_kept && place != args.padding;
#endif
  return Entry(value, is_kept ? place : -1);
}

// What the values of a cell come to. Unless the kind is a mean, the count only tells whether there were any.
struct Total {
  Real value;
  uint count;
};

Total join(Total a, Total b) { return Total(combine(a.value, b.value), a.count + b.count); }

layout(buffer_reference, buffer_reference_align = REAL_SIZE, std430) buffer StoredTotal { Total total; };
#define TOTAL_AT(first, offset) StoredTotal(element_at(first, offset, 2 * REAL_SIZE)).total

// Finding several of these before storing any lets the loads of their starts overlap.
struct Result {
  Total total;
  Real start;
  Index offset;
};

Result result_of(Index slab, Index index, Index column, Total total) {
  Offsets offsets = line_offsets(slab, column);
  WALK_PLACES
  Real start = Real(0);
#if IS_IN_PLACE
  if (total.count != 0) start = READ(TABLE, args.table, offsets[kTable]);
#elif HAS_BASE
  start = READ(BASE, args.base, offsets[kBase]);
#endif
  return Result(total, start, offsets[kTable]);
}

void store_result(Result result) {
  if (IS_IN_PLACE == 1 && result.total.count == 0) return;
  WRITE(TABLE, args.table, result.offset, conclude(result.total.value, Index(result.total.count), result.start))
}

// Cells are numbered in row-major order.
Index cell_number(Index slab, Index place, Index column) { return (slab * args.places + place) * COLUMN_COUNT + column; }

Result numbered_result(Index cell, Index places_reciprocal, Total total) {
  const Index column = PEEL_COLUMN(cell), place = peel(cell, args.places, places_reciprocal);
  return result_of(cell, place, column, total);
}

// Entries are numbered likewise. It gives the number of the cell, or -1 for an entry that is left out or past `count`.
Index load_numbered_entry(Index number, Index count, Index entries_reciprocal, out Real value) {
  Index slab = min(number, count - 1);
  const Index column = PEEL_COLUMN(slab), entry = peel(slab, args.entries, entries_reciprocal);
  const Entry loaded = load_entry(slab, entry, column);
  value = loaded.value;
  return number < count && loaded.place >= 0 ? cell_number(slab, loaded.place, column) : -1;
}
