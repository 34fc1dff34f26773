// From a sample to its class, its weight and its places. The stride sets are the classes, the table and the values.

#define STRIDE_SETS 3
#include "common/untuned.glsl"
#include "math/exponential.glsl"

BEGIN_ARGUMENTS {
  Address table, values, total, classes, weights, faults;
#if SUMS
  Address partials;
  Index share;
#endif
#if NUMBERS > 0
  Index numbers[NUMBERS];
#endif
  Index count, class_count, class_stride;
  uint ignored_low, ignored_high, code, first_group;
} END_ARGUMENTS;

#include "common/faults.glsl"

// Returns whether the sample counts. Its places are valid even if not, as a driver may load what no thread needs.
bool find_sample(Index index, out Index in_table, out Index in_values, out Real weight) {
  Offsets offsets = no_offsets();
  WALK
#if !HAS_CLASSES
  const uvec2 words = uvec2(0);
#elif SIZE_CLASSES == 8
  const uvec2 words = read_long(args.classes, offsets[0]);
#else
  const uvec4 bits = load_bytes(element_at(args.classes, offsets[0], SIZE_CLASSES), SIZE_CLASSES, SIZE_CLASSES);
  const uvec2 words = words_of(Index(FROM_CLASSES(bits, 0)));
#endif
  const Index given = index_of(words);
  const bool is_ignored = words == uvec2(args.ignored_low, args.ignored_high);
  const bool is_valid = words_of(given) == words && given >= 0 && given < args.class_count;
  if (!is_ignored && !is_valid && args.code != 0) report(words, args.class_count);
  const Index own = is_valid ? given : 0;
  in_table = offsets[1] + own * args.class_stride;
  in_values = offsets[2];
  weight = HAS_WEIGHTS == 1 ? READ(WEIGHTS, args.weights, own) : 1;
  return HAS_TABLE == 1 && is_valid && !is_ignored;
}

Real loss_at(Index in_table, Real weight) { return HAS_TABLE == 1 ? -READ(TABLE, args.table, in_table) * weight : 0; }
