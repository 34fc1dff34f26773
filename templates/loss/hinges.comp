// A workgroup has one sample. For lists, MEASURE finds a list's length and clears the marks, and MARK marks its classes.
// COMPARE then takes `span` entries of the list in each turn. A single class is a list of one.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address scores, classes, weights, marks, target, lengths, faults;
  Index class_count, longest, span;
  uint margin_low, margin_high, code, first_group;
#if STAGE == COMPARE
  int turn;
#endif
} END_ARGUMENTS;

#include "common/faults.glsl"

#if STAGE == MEASURE
#define Folded Index
Index combine(Index a, Index b) { return min(a, b); }
#else
#define Folded Real2
Real2 combine(Real2 a, Real2 b) { return a + b; }
#endif
#include "common/group_fold.glsl"

#define THREAD int(gl_LocalInvocationID.x)
#define ROW (OWN_GROUP * args.class_count)

uvec2 entry_words(Index entry) { return read_long(args.classes, HAS_LISTS == 1 ? ROW + entry : OWN_GROUP); }

bool is_class(uvec2 words) {
  const Index given = index_of(words);
  return words_of(given) == words && given >= 0 && given < args.class_count;
}

Index class_at(Index entry) {
  const uvec2 words = entry_words(entry);
  return is_class(words) ? index_of(words) : 0;
}

Index list_length() { return HAS_LISTS == 1 ? index_of(read_long(args.lengths, OWN_GROUP)) : 1; }

#if STAGE == MEASURE
void main() {
  Index end = args.longest;
  for (Index entry = THREAD; entry < args.class_count; entry += THREADS) {
    WRITE(MARKS, args.marks, ROW + entry, Real(0))
    const uvec2 words = entry_words(entry);
    if (is_class(words)) continue;
    end = min(end, entry);
    if (words != uvec2(~0u)) report(words, args.class_count);
  }
  end = fold_group(end);
  if (THREAD == 0) write_long(args.lengths, OWN_GROUP, words_of(end));
}
#elif STAGE == MARK
void main() {
  const Index end = list_length();
  for (Index entry = THREAD; entry < end; entry += THREADS) WRITE(MARKS, args.marks, ROW + class_at(entry), Real(1))
}
#else
Real score_of(Index class_index) { return READ(SCORES, args.scores, ROW + class_index); }

bool is_own(Index class_index) { return HAS_LISTS == 1 ? READ(MARKS, args.marks, ROW + class_index) != 0 : class_index == class_at(0); }

// A hinge, or its derivative by the other class's score.
Real term_of(Index own, Real other_score) {
  const uvec4 margin = uvec4(args.margin_low, args.margin_high, 0, 0);
  precise Real excess = FROM_REAL(margin, 0) - score_of(own) + other_score;
  const Real weight = HAS_WEIGHTS == 1 ? READ(WEIGHTS, args.weights, own) : 1;
  const Real term = IS_GRADIENT == 1 ? (IS_SQUARED == 1 ? 2 * excess : 1) : IS_SQUARED == 1 ? excess * excess : excess;
  return excess > 0 ? term * weight : 0;
}

// That of an own class. Each entry that lists it writes the same value.
void write_own_slope(Index own, Index entries) {
  Real2 sums = Real2(0);  // of the slopes, and of those entries
  for (Index other = THREAD; other < args.class_count; other += THREADS) {
    if (!is_own(other)) sums.x += term_of(own, score_of(other));
    if (other < entries && class_at(other) == own) sums.y += 1;
  }
  barrier();  // the last fold may still be read
  sums = fold_group(sums);
  if (THREAD == 0) WRITE(TARGET, args.target, ROW + own, -sums.x * sums.y)
}

void main() {
  const Index entries = list_length(), first = args.turn * args.span, end = min(first + args.span, entries);
  if (args.turn > 0 && first >= end) return;
  if (HAS_LISTS == 0 && THREAD == 0 && !is_class(entry_words(0))) report(entry_words(0), args.class_count);
  Real total = 0;
  for (Index other = THREAD; other < args.class_count; other += THREADS) {
    const Real score = score_of(other);
    if (is_own(other)) continue;
    Real sum = 0;
#if HAS_LISTS
    for (Index entry = first; entry < end; ++entry) sum += term_of(class_at(entry), score);
#else
    sum = term_of(class_at(0), score);
#endif
    total += sum;
    if (IS_GRADIENT == 0) continue;
    if (args.turn > 0) sum += READ(TARGET, args.target, ROW + other);
    WRITE(TARGET, args.target, ROW + other, sum)
  }
#if IS_GRADIENT
  for (Index entry = first; entry < end; ++entry) write_own_slope(class_at(entry), entries);
#else
  total = fold_group(Real2(total, 0)).x;
  if (THREAD > 0) return;
  if (args.turn > 0) total += READ(TARGET, args.target, OWN_GROUP);
  WRITE(TARGET, args.target, OWN_GROUP, total)
#endif
}
#endif
