// The State of a reduction, and how it travels between threads and passes. The kind's row in
// ops/reduce/kinds.cpp gives STATE, IDENTITY, MAP and COMBINE, and may use the functions here.

#if REAL == I32
#define HIGHEST 2147483647
#define LOWEST (-HIGHEST - 1)
#define is_nan(value) false
#elif REAL == I64
#define HIGHEST 9223372036854775807l
#define LOWEST (-HIGHEST - 1l)
#define is_nan(value) false
#else
#include "math/exponential.glsl"
#define HIGHEST Real(uintBitsToFloat(0x7f800000u))
#define LOWEST Real(uintBitsToFloat(0xff800000u))
#define NOT_A_NUMBER Real(uintBitsToFloat(0x7fc00000u))
#define is_nan(value) isnan(value)

// The argument is a rounded difference, so the hardware's exp adds little to the error that it already has.
#if REAL == F32
#define decay(x) exp(x)
#else
#define decay(x) math_exp(x)
#endif

// Never merged with what follows, which could cancel what the subtraction keeps.
Real difference(Real a, Real b) {
  precise Real result = a - b;
  return result;
}

// Welford's (mean, sum of squared deviations, count), and the residual: what rounding took from the mean. Far from zero
// that is not small beside the deviations.
precise Real4 moments_about(Real origin, Real offset, Real squares, Real count) {
  const Real mean = origin + offset;
  return Real4(mean, squares, count, offset - (mean - origin));
}

// By Chan's formula.
precise Real4 merge_moments(Real4 a, Real4 b) {
  const Real count = a.z + b.z, share = a.z == 0 ? 1 : b.z / count;
  const Real2 gaps = b.xw - a.xw;
  const Real gap = gaps.x + gaps.y;
  // An empty side adds zero however large the gap, as long as the gap is not squared first.
  const Real squares = fma(gap * (a.z * share), gap, a.y + b.y);
  const Real4 merged = moments_about(a.x, gaps.x * share, squares, count);
  return Real4(merged.xyz, merged.w + fma(gaps.y, share, a.w));
}

// What the backward pass of a centred norm sums.
Real3 backward_terms(Real normalised, Real gradient) { return Real3(normalised * gradient, gradient, normalised); }

// It is given a rounded mean, so its normalised values are all off by a drift, which their average shows. No more than
// a rounding is ever taken for drift, so that another mean still counts. An empty row has none.
Real3 averages_and_drift(Real3 averages, Real mean, Real rstd) {
  const Real limit = abs(mean * rstd) * (REAL == F32 ? 1.1920929e-7 : 2.220446e-16);
  const Real drift = is_nan(averages.z) ? 0 : clamp(averages.z, -limit, limit);
  return Real3(averages.x - drift * averages.y, averages.y, drift);
}

// (largest, sum of exp(x - pivot(largest))). An infinite pivot would make NaN of rows that have a result.
Real pivot(Real largest) { return isinf(largest) ? 0 : largest; }
Real2 exponential_of(Real x) { return Real2(x, is_nan(x) || x == HIGHEST ? x : x == LOWEST ? 0 : 1); }
Real2 merge_exponentials(Real2 a, Real2 b) {
  const Real largest = max(a.x, b.x), shift = pivot(largest);
  return Real2(largest, a.y * decay(difference(a.x, shift)) + b.y * decay(difference(b.x, shift)));
}
#endif

#if REAL == F32
#define is_negative(value) (floatBitsToInt(value) < 0)
#elif REAL == F64
#define is_negative(value) (int(unpackDouble2x32(value).y) < 0)
#else
#define is_negative(value) false
#endif

// Conditions are named before they are joined, because && and || on anything longer compile to branches.
// -0 is below 0, so an extreme does not depend on the order of its row.
Real larger(Real a, Real b) {
  const bool leads = a > b, sticks = is_nan(a), level = a == b, has_sign = is_negative(b);
  return leads || sticks || level && has_sign ? a : b;
}
Real smaller(Real a, Real b) {
  const bool leads = a < b, sticks = is_nan(a), level = a == b, has_sign = is_negative(a);
  return leads || sticks || level && has_sign ? a : b;
}

// A value with its position in the row.
struct Ranked {
  Real value;
  Index at;
};

// The larger, or with `flip` the smaller. NaN leads, and a tie goes to `a` if `a_on_tie`.
Ranked leader(Ranked a, Ranked b, const bool flip, bool a_on_tie) {
  const bool a_is_nan = is_nan(a.value), b_is_nan = is_nan(b.value);
  const bool ahead = flip ? a.value < b.value : a.value > b.value, level = a.value == b.value;
  const bool beats = a_is_nan && !b_is_nan, holds = level || a_is_nan, wins_tie = holds && a_on_tie;
  const bool takes_a = any(bvec3(ahead, beats, wins_tie));
  return Ranked(mix(b.value, a.value, takes_a), mix(b.at, a.at, takes_a));
}

#define State STATE
#define Words uint[WORDS]

// What a kind's expressions can name. `at` is the element's position in its row.
struct Element {
  Real x, dy, weight, bias, mean, rstd, drift;
  Index at;
};
#define NAME_ELEMENT(e) const Real x = e.x, dy = e.dy, weight = e.weight, bias = e.bias, mean = e.mean, rstd = e.rstd, drift = e.drift; const Index at = e.at
#define parameter args.argument
#define n Real(args.count)

State identity() { return IDENTITY; }
State map(Element element) {
  NAME_ELEMENT(element);
  return MAP;
}
State combine(State a, State b) { return COMBINE; }

Words to_words(State state) {
  Words words;
#if INDEXED
  const Real4 values = Real4(state.value);
  [[unroll]] for (uint i = 0; i <= WIDE; ++i) words[REAL_SIZE / 4 + i] = uint(state.at >> 32 * i);
#elif VALUES == 2
  const Real4 values = Real4(state, 0, 0);
#elif VALUES == 3
  const Real4 values = Real4(state, 0);
#else
  const Real4 values = Real4(state);
#endif
  [[unroll]] for (uint i = 0; i < VALUES * REAL_SIZE / 4; ++i) {
    uvec4 bits = uvec4(0);
    PUT_REAL(bits, 0, 1, values[i * 4 / REAL_SIZE]);
    words[i] = bits[i % (REAL_SIZE / 4)];
  }
  return words;
}

State from_words(Words words) {
  Real4 values = Real4(0);
  [[unroll]] for (uint i = 0; i < VALUES; ++i) {
    const uvec4 bits = uvec4(words[i * REAL_SIZE / 4], words[(i + 1) * REAL_SIZE / 4 - 1], 0, 0);
    values[i] = FROM_REAL(bits, 0);
  }
#if INDEXED && WIDE
  return Ranked(values.x, Index(packUint2x32(uvec2(words[WORDS - 2], words[WORDS - 1]))));
#elif INDEXED
  return Ranked(values.x, int(words[WORDS - 1]));
#else
  return State(values);
#endif
}

// Without a branch, into which the compiler would sink the loads.
State choose(bool condition, State when_true, State when_false) {
  Words words = to_words(when_false);
  const Words others = to_words(when_true);
  [[unroll]] for (uint i = 0; i < WORDS; ++i) words[i] = mix(words[i], others[i], condition);
  return from_words(words);
}
