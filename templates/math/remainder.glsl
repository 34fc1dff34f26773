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

// The bits of a quotient that an approximate division gets right to within one.
#define MATH_DIGIT_BITS (MATH_FRACTION_BITS - 5)

// Whether the quotient is one such digit, and no residual underflows. That is the usual case.
bool math_has_short_quotient(Float a, Float b) {
  return all(bvec3(min(abs(a), abs(b)) > MATH_TWO_TO(-48), abs(b) < MATH_TWO_TO(48), abs(a) < abs(b) * MATH_TWO_TO(MATH_DIGIT_BITS)));
}

// Then: the whole number of times that |b| goes into |a|, and what is left.
precise Float2 math_short_division(Float a, Float b) {
  const Float all_whole = MATH_TWO_TO(MATH_FRACTION_BITS);
  const Float nearest = fma(abs(a) < abs(b) ? 0 : abs(a), math_quick_reciprocal(abs(b)), all_whole) - all_whole;
  const Float rest = math_residual(abs(a), nearest, abs(b));
  return rest < 0 ? Float2(nearest - 1, rest + abs(b)) : Float2(nearest, rest);
}

// What the truncated or the floored quotient leaves, by long division of the significands.
precise Float math_long_leftover(Float a, Float b, const bool floors) {
  int a_exponent, b_exponent;
  Float rest = math_significand(a, Float(1), a_exponent);
  const Float divisor = math_significand(b, Float(1), b_exponent);
  const Float reciprocal = math_quick_reciprocal(divisor);
  int bits_left = max(a_exponent - b_exponent, 0);
  do {
    const int bits = min(bits_left, MATH_DIGIT_BITS);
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

precise Float math_leftover(Float a, Float b, const bool floors) {
  Float rest;
  [[dont_flatten]] if (math_has_short_quotient(a, b)) {
    rest = math_short_division(a, b).y;
    const bool flips = all(bvec3(floors, rest != 0, a * b < 0));
    rest = math_times_sign(flips ? abs(b) - rest : rest, flips ? b : a);
  } else {
    rest = math_long_leftover(a, b, floors);
  }
  return rest;
}

Float math_fmod(Float a, Float b) { return math_leftover(a, b, false); }
Float math_remainder(Float a, Float b) { return math_leftover(a, b, true); }

Float math_div_trunc(Float a, Float b) { return math_trunc(math_div(a, b)); }

// As Python's: floor(a / b) would be one too large where the quotient rounds up to an integer.
precise Float math_div_floor(Float a, Float b) {
  Float size;
  [[dont_flatten]] if (math_has_short_quotient(a, b)) {
    const Float2 division = math_short_division(a, b);
    size = division.x + Float(all(bvec2(division.y != 0, a * b < 0)));
  } else {
    math_magnify(a, b);
    const Float rest = math_is_zero(b) ? 0 : math_long_leftover(a, b, false);
    const Float quotient = math_div(a - rest, b) - Float(math_floor_differs(rest, b));
    const Float whole = math_floor(quotient);
    size = whole + Float(quotient - whole > 0.5);
  }
  return math_times_sign(math_copysign(size, a), b);
}
