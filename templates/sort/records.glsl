// A record is the two words of an element's key, which order as unsigned numbers, and its position in the row. No two
// of a row are equal, so any sort of them is stable. The stride sets are the input, the output and the indices.

#define STRIDE_SETS 3
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address unsorted, sorted, indices, earlier, records;
#if NUMBERS > 0
  Index numbers[NUMBERS];
#endif
  Index count, row_length, padded, padded_reciprocal, run;  // a row takes `padded` items, and runs are sorted
  uint first_group;
} END_ARGUMENTS;

bool precedes(uvec3 one, uvec3 other) { return one.x != other.x ? one.x < other.x : one.y != other.y ? one.y < other.y : one.z < other.z; }

Offsets offsets_of(Index index, Index position) {
  Offsets offsets = no_offsets();
  WALK_ROWS
  step_along(offsets, position, ALONG_ROW);
  return offsets;
}

// The last pass writes the results.
void emit(Index row, Index position, uvec3 record) {
#if IS_LAST
  const Offsets offsets = offsets_of(row, position);
  const Address source = element_at(args.unsorted, offsets_of(row, Index(record.z))[0], SIZE_UNSORTED);
  const uvec4 bits = load_bytes(source, SIZE_UNSORTED, SIZE_UNSORTED);
  store_bytes(element_at(args.sorted, offsets[1], SIZE_UNSORTED), bits, SIZE_UNSORTED, SIZE_UNSORTED);
  write_long(args.indices, offsets[2], uvec2(record.z, 0));
#else
  Store16(element_at(args.records, row * args.row_length + position, 16)).at[0] = uvec4(record, 0);
#endif
}
