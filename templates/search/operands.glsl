// `sorted` has `rows` of `row_length`, and `values` and `found` have as many of `width`. All three are dense.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address sorted, values, found;
  Index count, row_length, width, width_reciprocal, span, spans, spans_reciprocal;
  uint steps, first_group;
} END_ARGUMENTS;

// A NaN goes right of everything, and everything right of a NaN, as in PyTorch. But a row that ends in NaN must not
// hide its members.
bool goes_right(Real probe, Real value) {
  return KIND == LEFT ? !(probe >= value) : KIND == RIGHT ? !(probe > value) : probe < value;
}

#define RESULT(low, has_met) (KIND == PRESENT ? Index(has_met) : KIND == ABSENT ? Index(!(has_met)) : (low))
