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

void store_cell(Index slab, Index index, Index column, Total total) {
  Offsets offsets = line_offsets(slab, column);
  WALK_PLACES
#if IS_IN_PLACE
  if (total.count == 0) return;
  const Real start = READ(TABLE, args.table, offsets[kTable]);
#elif HAS_BASE
  const Real start = READ(BASE, args.base, offsets[kBase]);
#else
  const Real start = Real(0);
#endif
  WRITE(TABLE, args.table, offsets[kTable], conclude(total.value, Index(total.count), start))
}

// Cells are numbered in row-major order.
Index cell_number(Index slab, Index place, Index column) { return (slab * args.places + place) * COLUMN_COUNT + column; }

void store_numbered_cell(Index cell, Index places_reciprocal, Total total) {
  const Index column = PEEL_COLUMN(cell), place = peel(cell, args.places, places_reciprocal);
  store_cell(cell, place, column, total);
}
