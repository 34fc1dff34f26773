// The values are [slabs, rows, columns], and the table and its base [slabs, segments, columns]. Each of those axes may be
// several, with any strides. A segment is a run of `entries`. An entry is a row of the values, by way of `order` and then
// of `rows` if they are there. With `targets`, a segment's row of the table is the one that its first entry names.

#define STRIDE_SETS 3
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address values, table, faults;
#if HAS_BASE && !IS_IN_PLACE
  Address base;
#endif
#if HAS_OFFSETS
  Address offsets;
#endif
#if HAS_ORDER
  Address order;
#endif
#if HAS_TARGETS
  Address targets;
#endif
#if HAS_ROWS
  Address rows;
#endif
#if HAS_WEIGHTS
  Address weights;
#endif
#if HAS_COUNTS
  Address counts;
#endif
#if HAS_WINNERS
  Address winners;
#endif
  OWN_ARGUMENTS
#if NUMBERS > 0
  Index numbers[NUMBERS];
#endif
  Index entries, segments, vectors;
#if HAS_OFFSETS
  Index boundaries;
#else
  Index even_length;
#endif
#if HAS_SLABS
  Index values_pitch;
#endif
#if HAS_TARGETS
  Index table_rows;
#endif
#if HAS_ROWS
  Index value_rows, padding;
#endif
#if HAS_INITIAL
  uint initial_low, initial_high;
#endif
  uint code, first_group;
} END_ARGUMENTS;

#include "index/faults.glsl"
#include "index/fold.glsl"

uvec2 read_boundary(Index slab, Index number) {
#if HAS_OFFSETS
  Index offset = min(number, args.boundaries - 1);
#if HAS_SLABS
  offset += slab * args.boundaries;
#endif
  const uvec2 words = read_position(args.offsets, offset, SIZE_OFFSETS);
  return number < args.boundaries ? words : words_of(args.entries);
#else
  return words_of(min(number * args.even_length, args.entries));
#endif
}

struct Range {
  Index first, end;
};

// A segment with a bad offset is empty. An offset that is out of order is reported as -1.
Range range_of(Index slab, Index segment) {
  const uvec2 first = read_boundary(slab, segment), end = read_boundary(slab, segment + 1);
  const Range range = Range(index_of(first), index_of(end));
  const bool is_ordered = range.first <= range.end && (STARTS_AT_ZERO == 0 || segment > 0 || range.first == 0);
  if (!is_ordered) check_position(uvec2(~0u), -1, args.entries + 1);
  const bool has_first = check_position(first, range.first, args.entries + 1), has_end = check_position(end, range.end, args.entries + 1);
  return is_ordered && has_first && has_end ? range : Range(0, 0);
}

Index number_of(Index entry) {
#if HAS_ORDER
  return index_of(read_position(args.order, entry, SIZE_ORDER));
#else
  return entry;
#endif
}

// -1 for an entry that is left out.
Index row_of(Index number) {
#if HAS_ROWS
  const uvec2 words = read_position(args.rows, number, SIZE_ROWS);
  const bool is_valid = check_position(words, index_of(words), args.value_rows);
  return is_valid && index_of(words) != args.padding ? index_of(words) : -1;
#else
  return number;
#endif
}

Real weight_of(Index number) {
#if HAS_WEIGHTS
  return READ(WEIGHTS, args.weights, number);
#else
  return Real(1);
#endif
}

// Of VECTOR neighbouring columns.
Offsets column_offsets(Index slab, Index index) {
  Offsets offsets = no_offsets();
  WALK_COLUMNS
#if HAS_SLABS
  offsets[kValues] += slab * args.values_pitch;
#endif
  return offsets;
}

uvec4 load_row(Offsets offsets, Index row) {
  Index index = max(row, 0);
  WALK_ROWS
  return HAS_VALUES == 1 ? load_bytes(element_at(args.values, offsets[kValues], SIZE_VALUES), VECTOR * SIZE_VALUES, VECTOR * SIZE_VALUES) : uvec4(0);
}

#define FOR_EACH_COLUMN(c) [[unroll]] for (int c = 0; c < VECTOR; ++c)

// `index` counts the table's rows through all slabs.
void store_row(Offsets offsets, Index index, Real totals[VECTOR], Index count) {
  const uint kBytes = VECTOR * SIZE_TABLE;
  WALK_TABLE
#if IS_IN_PLACE
  if (count == 0) return;
  const uvec4 base = load_bytes(element_at(args.table, offsets[kTable], SIZE_TABLE), kBytes, kBytes);
#elif HAS_BASE
  const uvec4 base = load_bytes(element_at(args.base, offsets[kBase], SIZE_TABLE), kBytes, kBytes);
#endif
  uvec4 results = uvec4(0);
  FOR_EACH_COLUMN(c) {
#if HAS_BASE
    const Real start = Real(FROM_TABLE(base, c));
#elif HAS_INITIAL
    const Real start = FROM_REAL(uvec4(args.initial_low, args.initial_high, 0, 0), 0);
#else
    const Real start = Real(0);
#endif
    const Real result = conclude(totals[c], count, start);
    PUT_TABLE(results, c, VECTOR, result);
  }
  store_bytes(element_at(args.table, offsets[kTable], SIZE_TABLE), results, kBytes, kBytes);
}
