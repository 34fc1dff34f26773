// Signs, extremes and remainders. All but the two quotients are exact.

Float math_abs(Float x) { return abs(x); }
Float math_sign(Float x) { return Float(x > 0) - Float(x < 0); }
Float math_signbit(Float x) { return Float(math_is_negative(x)); }
Float math_minimum(Float a, Float b) { return isnan(a) || a < b ? a : b; }
Float math_maximum(Float a, Float b) { return isnan(a) || a > b ? a : b; }

// Long division of the significands. Its digits are as long as an approximate quotient gets right to within one.
precise Float math_fmod(Float a, Float b) {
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
  rest = math_copysign(math_scale(rest < 0 ? rest + divisor : rest, b_exponent), a);
  return abs(a) < abs(b) ? a : math_is_finite(a) && abs(b) > 0 ? rest : MATH_NAN;
}

precise Float math_remainder(Float a, Float b) {
  const Float rest = math_fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Float math_div_trunc(Float a, Float b) { return math_trunc(math_div(a, b)); }

// As Python's: floor(a / b) would be one too large where the quotient rounds up to an integer.
precise Float math_div_floor(Float a, Float b) {
  const Float rest = b == 0 ? 0 : math_fmod(a, b);
  const Float quotient = math_div(a - rest, b) - Float(rest != 0 && (rest < 0) != (b < 0));
  const Float whole = math_floor(quotient);
  return math_times_sign(math_copysign(whole + Float(quotient - whole > 0.5), a), b);
}
