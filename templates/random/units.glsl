// From Philox's words to uniform and normal numbers. It comes after the arguments, which need DRAW.
//
// The logarithm and the circular functions are the maths library's polynomials, without the cases that a uniform
// number cannot reach.

// Part 1 has the low words, for what needs 64 bits.
uvec4 draw_words(uvec2 counter, const int part) {
  const uvec4 whole = uvec4(counter + uvec2(0, uint(part) << 31), args.offset_low, args.offset_high);
  return philox(whole, uvec2(args.seed_low, args.seed_high));
}

#if REAL != I64
#include "math/all.glsl"
#if REAL == F64
#define MATH_BY_TYPE(for_float, for_double) for_double
#else
#define MATH_BY_TYPE(for_float, for_double) for_float
#endif

// In [0, 1), with as many bits as the type holds.
Real4 draw_units(uvec2 counter) {
  const uvec4 high = draw_words(counter, 0);
#if REAL == F32
  return Real4(high >> 8) * MATH_TWO_TO(-24);
#else
  return (Real4(high) + Real4(draw_words(counter, 1) >> 11) * MATH_TWO_TO(-21)) * MATH_TWO_TO(-32);
#endif
}

// -log(1 - unit), which follows the exponential law.
precise Real wait_of(Real unit) {
  Real exponent;
  const Real reduced = math_reduced_log(1 - unit, exponent);
  return abs(fma(exponent, MATH_LN2, reduced));
}

// The sine and the cosine of so many whole turns.
precise Real2 sin_cos_of_turns(Real turns) {
  const Real sum = fma(turns, 4, MATH_ROUNDER);
  return math_sin_cos(fma(turns, 4, MATH_ROUNDER - sum) * (MATH_PI / 2), math_rounded_integer(sum));
}

// Box and Muller's pair.
precise Real2 normals_of(Real2 units) {
  const Real square = 2 * wait_of(units.x);
  return square * math_quick_rsqrt(max(square, MATH_TWO_TO(-64))) * sin_cos_of_turns(units.y).yx;
}
#endif
