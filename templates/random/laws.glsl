// Each LAW, for the four neighbouring elements that share a call of Philox. Those are a quad.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "fill/philox.glsl"

BEGIN_ARGUMENTS {
  Address target, source, kept;
  Real first, second;  // for waits and for dropout, the second is a factor
#if LAW == INTEGERS
  uint64_t range_reciprocal;  // of 2^64 - 1, rounded down
#else
  Real least, most;  // of the values that the target holds
  uint drop_below;   // of 2^31
#endif
  Index elements;
  DRAW;
  uint first_group;
} END_ARGUMENTS;

#include "random/units.glsl"

#if LAW == INTEGERS
uint64_t wide_product(uint a, uint b) { return uint64_t(a) * uint64_t(b); }

// The remainder by Barrett's method, whose quotient is at most 1 too small. All 2^64 integers have a range of 0.
Real integer_of(uint high, uint low) {
  const uvec2 factor = unpackUint2x32(args.range_reciprocal);
  const uint64_t middle = wide_product(high, factor.x) + (wide_product(low, factor.x) >> 32);
  const uint64_t other = wide_product(low, factor.y) + uint(middle);
  const uint64_t quotient = wide_product(high, factor.y) + (middle >> 32) + (other >> 32);
  const uint64_t range = uint64_t(args.second - args.first) + 1, rest = packUint2x32(uvec2(low, high)) - quotient * range;
  return args.first + Real(rest >= range ? rest - range : rest);
}
#else
precise Real sample_of(Real unit, Real given) {
#if LAW == UNIFORM
  // Rounding cannot pass a value that the target holds. To round here and look would fail, as a driver may drop a
  // conversion and its inverse.
  return clamp(args.first + unit * (args.second - args.first), args.least, args.most);
#elif LAW == BERNOULLI
  return Real(unit < (HAS_SOURCE == 1 ? given : args.first));
#elif LAW == CAUCHY
  // Half a step keeps the angle off the poles.
  const Real2 both = sin_cos_of_turns(0.5 * (unit - 0.5 + MATH_TWO_TO(-2 - MATH_FRACTION_BITS)));
  return args.first + args.second * math_quick_div(both.x, both.y);
#elif LAW == EXPONENTIAL
  const Real wait = wait_of(unit) * args.second;
  return wait > args.least ? wait : args.least;
#else
  const Real tries = math_floor(wait_of(unit) * args.second) + 1;
  return tries < args.most ? tries : args.most;
#endif
}
#endif

// `given` are the source's elements. Only dropout sets `is_kept`.
Real4 draw_quad(Index quad, Real4 given, out Real4 is_kept) {
  is_kept = Real4(1);
  precise Real4 values;
#if LAW == DROPOUT
  is_kept = Real4(greaterThanEqual(draw_words(words_of(quad), 0) >> 1, uvec4(args.drop_below)));
  values = given * is_kept * args.second;
#elif LAW == INTEGERS
  const uvec4 high = draw_words(words_of(quad), 0), low = draw_words(words_of(quad), 1);
  [[unroll]] for (int i = 0; i < 4; ++i) values[i] = integer_of(high[i], low[i]);
#elif LAW == NORMAL || LAW == LOG_NORMAL
  const Real4 units = draw_units(words_of(quad));
  values = args.first + args.second * Real4(normals_of(units.xy), normals_of(units.zw));
  [[unroll]] for (int i = 0; i < 4; ++i) values[i] = LAW == LOG_NORMAL ? math_exp(values[i]) : values[i];
#else
  const Real4 units = draw_units(words_of(quad));
  [[unroll]] for (int i = 0; i < 4; ++i) values[i] = sample_of(units[i], given[i]);
#endif
  return values;
}
