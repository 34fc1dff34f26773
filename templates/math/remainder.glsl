// Signs, extremes and remainders. All but the two quotients are exact.

Float math_abs(Float x) { return abs(x); }
Float math_sign(Float x) { return Float(x > 0) - Float(x < 0); }
Float math_signbit(Float x) { return Float(math_is_negative(x)); }
Float math_minimum(Float a, Float b) { return isnan(a) || a < b ? a : b; }
Float math_maximum(Float a, Float b) { return isnan(a) || a > b ? a : b; }

// Whether the floored quotient is one less than the truncated one.
bool math_floor_differs(Float rest, Float b) {
  return all(bvec2(!math_is_zero(rest), math_is_negative(rest) != math_is_negative(b)));
}

// What the truncated or the floored quotient leaves, by long division of the significands. Its digits are as long as an
// approximate quotient gets right to within one.
precise Float math_leftover(Float a, Float b, const bool floors) {
  int a_exponent, b_exponent;
  Float rest = math_significand(a, Float(1), a_exponent);
  const Float divisor = math_significand(b, Float(1), b_exponent);
  const Float reciprocal = math_quick_reciprocal(divisor);
  int bits_left = max(a_exponent - b_exponent, 0);
  do {
    const int bits = min(bits_left, MATH_FRACTION_BITS - 5);
    rest *= MATH_TWO_TO(bits);
    rest = math_residual(rest, math_round(rest * reciprocal), divisor);
    bits_left -= bits;
  } while (bits_left > 0);
  if (rest < 0) rest += divisor;
  // Before it is scaled, where a subnormal rest would be lost.
  const bool flips = floors && math_floor_differs(math_times_sign(rest, a), b);
  rest = math_times_sign(math_scale(flips ? divisor - rest : rest, b_exponent), flips ? b : a);
  if (a_exponent < b_exponent) rest = floors && math_floor_differs(a, b) ? a + b : a;
  return all(bvec3(math_is_finite(a), !math_is_zero(b), !isnan(b))) ? rest : MATH_NAN;
}

Float math_fmod(Float a, Float b) { return math_leftover(a, b, false); }
Float math_remainder(Float a, Float b) { return math_leftover(a, b, true); }

Float math_div_trunc(Float a, Float b) { return math_trunc(math_div(a, b)); }

// As Python's: floor(a / b) would be one too large where the quotient rounds up to an integer.
precise Float math_div_floor(Float a, Float b) {
  math_magnify(a, b);
  const Float rest = math_is_zero(b) ? 0 : math_fmod(a, b);
  const Float quotient = math_div(a - rest, b) - Float(math_floor_differs(rest, b));
  const Float whole = math_floor(quotient);
  return math_times_sign(math_copysign(whole + Float(quotient - whole > 0.5), a), b);
}
