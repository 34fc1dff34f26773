// From an element of the values to its place in the table. The stride sets are the values, the table, and INDICES
// tensors of positions, of which LONG_INDICES has a bit for each that is i64. A thread has ITEMS, whose loads overlap.

#define STRIDE_SETS (2 + INDICES)
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address values, faults;
  OWN_ARGUMENTS
#if INDICES > 0
  Address indices[INDICES];
  Index sizes[INDICES], steps[INDICES];  // of the table's axes that they stand for
#endif
#if NUMBERS > 0
  Index numbers[NUMBERS];
#endif
  Index count;
  uint code, first_group;
} END_ARGUMENTS;

#include "index/faults.glsl"

#define FOR_EACH_ITEM(i) [[unroll]] for (int i = 0; i < ITEMS; ++i)

struct Item {
  bool exists, is_valid;      // whether it is one of the `count`; whether all its positions are in range
  Index in_values, in_table;  // both can be read in any case
  Index position;             // the last of them
};

Item find_item(int number) {
  const Index own = (OWN_GROUP * ITEMS + number) * THREADS + int(gl_LocalInvocationID.x);
  Index index = min(own, args.count - 1), position = 0;
  Offsets offsets = no_offsets();
  WALK
  bool is_valid = true;
#if INDICES > 0
  [[unroll]] for (int i = 0; i < INDICES; ++i) {
    const uvec2 words = read_position(args.indices[i], offsets[2 + i], 4u << (LONG_INDICES >> i & 1));
    position = index_of(words);
    position += WRAPS == 1 && position < 0 ? args.sizes[i] : 0;
    const bool fits = check_position(words, position, args.sizes[i]);
    is_valid = is_valid && fits;
    offsets[1] += position * args.steps[i];
  }
#endif
  return Item(own < args.count, is_valid, offsets[0], is_valid ? offsets[1] : 0, position);
}
