// Quotients and roots. math_div and math_sqrt are correctly rounded wherever their result is normal.

// For positive operands between 2^-48 and 2^48, where no residual underflows.
precise Float math_moderate_div(Float a, Float b) {
  const Float reciprocal = math_quick_reciprocal(b);
  const Float high = math_high_half(a * reciprocal), rest = math_short_residual(a, high, b);
  const Float quotient = fma(rest, reciprocal, high);
  // A quotient within a hair of a tie may have gone the wrong way. The smaller residual decides.
  const Float residual = math_short_residual(rest, quotient - high, b);
  const Float rival = math_neighbour(quotient, residual > 0);
  return abs(fma(quotient - rival, b, residual)) < abs(residual) ? rival : quotient;
}

precise Float math_div(Float a, Float b) {
  const Float lowest = MATH_TWO_TO(-48), highest = MATH_TWO_TO(48);
  Float dividend = abs(a), divisor = abs(b);
  const bool is_moderate = dividend > lowest && dividend < highest && divisor > lowest && divisor < highest;
  int a_exponent = 0, b_exponent = 0;
  if (!is_moderate) {
    dividend = math_significand(a, Float(1), a_exponent);
    divisor = math_significand(b, Float(1), b_exponent);
  }
  Float quotient = math_moderate_div(dividend, divisor);
  if (!is_moderate) {
    quotient = math_scale(quotient, clamp(a_exponent - b_exponent, 2 - 2 * MATH_BIAS, 2 * MATH_BIAS - 2));
    if (math_is_zero(a) || !math_is_finite(a)) quotient = abs(a);
    if (math_is_zero(b)) quotient = math_is_zero(a) || isnan(a) ? MATH_NAN : MATH_INFINITY;
    if (!math_is_finite(b)) quotient = math_is_finite(a) && isinf(b) ? 0 : MATH_NAN;
  }
  return math_times_sign(math_times_sign(quotient, a), b);
}

// The m in x = m 4^exponent, with 1 <= m < 4.
precise Float math_radicand(Float x, out int exponent) {
  int twos;
  const Float significand = math_significand(x, Float(1), twos);
  exponent = twos >> 1;
  return significand * MATH_TWO_TO(twos & 1);
}

// For an m between 2^-64 and 2^64.
precise Float math_moderate_sqrt(Float m) {
  const Float reciprocal = math_quick_rsqrt(m);
  // The root's two halves, whose products are exact.
  const Float high = math_high_half(m * reciprocal), rest = fma(-high, high, m);
  const Float near = fma(rest, 0.5 * reciprocal, high), low = near - high;
  const Float residual = fma(-low, low, fma(-low, 2 * high, rest));
  // Tuckerman's test: the rounded root r has r previous(r) < m <= r next(r).
  const bool is_low = residual > 0;
  const Float rival = math_neighbour(near, is_low);
  return residual > near * (rival - near) == is_low ? rival : near;
}

precise Float math_sqrt(Float x) {
  int exponent;
  const Float m = math_radicand(x, exponent), root = math_moderate_sqrt(m) * MATH_TWO_TO(exponent);
  const Float limit = math_is_below_zero(x) ? MATH_NAN : x;
  return math_is_positive_and_finite(x) ? root : limit;
}

precise Float math_rsqrt(Float x) {
  int exponent;
  const Float m = math_radicand(x, exponent);
  const Float root = math_quick_rsqrt(m) * MATH_TWO_TO(-exponent);
  const Float limit = math_is_zero(x) ? math_copysign(MATH_INFINITY, x) : x > 1 ? 0 : MATH_NAN;
  return math_is_positive_and_finite(x) ? root : limit;
}

precise Float math_hypot(Float a, Float b) {
  const bool is_ordered = abs(a) > abs(b);
  int exponent;
  const Float large = math_significand(is_ordered ? a : b, Float(1), exponent);
  const Float small = math_scale(is_ordered ? b : a, -exponent);
  Float result = math_scale(math_moderate_sqrt(fma(large, large, small * small)), exponent);
  if (a == 0 || b == 0 || isnan(a) || isnan(b)) result = abs(a) + abs(b);
  return isinf(a) || isinf(b) ? MATH_INFINITY : result;
}
