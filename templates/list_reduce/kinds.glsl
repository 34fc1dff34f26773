// The arguments, and what each KIND does with an element, with two partial results, and with the last.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#if KIND != MAX
#include "math/exponential.glsl"
#endif

BEGIN_ARGUMENTS {
#if !FINISHES
  Address inputs[CAPACITY], factor;
  Index lengths[CAPACITY];
#endif
#if FINISHES || IS_REFERENCE
  Address target;
#endif
#if !IS_REFERENCE
  Address partials;
#endif
  Index starts[CAPACITY + 1];
  Real order;
  int tensors;
  uint first_group;
} END_ARGUMENTS;

Real identity() {
#if REAL == I32 || REAL == I64
  return Real(1) << 8 * REAL_SIZE - 1;
#else
  return KIND == MAX ? uintBitsToFloat(0xff800000u) : KIND == NORM_MINUS_INF ? uintBitsToFloat(0x7f800000u) : 0;
#endif
}

Real term_of(Real x) {
#if KIND == NORM || KIND == POWERS
  return math_pow(abs(x), args.order);
#else
  return KIND == MAX ? x : KIND == NORM2 || KIND == SQUARES ? x * x : KIND == NORM0 ? Real(x != 0) : abs(x);
#endif
}

Real combine(Real a, Real b) {
#if REAL == I32 || REAL == I64
  return max(a, b);
#elif KIND == MAX || KIND == NORM_INF || KIND == NORM_MINUS_INF
  return any(bvec2(isnan(a), KIND == NORM_MINUS_INF ? a < b : a > b)) ? a : b;
#else
  return a + b;
#endif
}

Real result_of(Real state) {
#if KIND == NORM2
  return math_sqrt(state);
#elif KIND == NORM
  return math_pow(state, math_div(Real(1), args.order));
#else
  return state;
#endif
}
