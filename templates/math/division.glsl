// Quotients and roots. math_div and math_sqrt are correctly rounded wherever their result is normal.

// For positive operands between 2^-48 and 2^48, where no residual underflows.
precise Float math_moderate_div(Float a, Float b) {
  const Float reciprocal = math_quick_reciprocal(b);
  const Float guess = a * reciprocal;
  const Float quotient = fma(math_residual(a, guess, b), reciprocal, guess);
  // A quotient within a hair of a tie may have gone the wrong way. The smaller residual decides.
  const Float residual = math_residual(a, quotient, b);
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
    if (a == 0 || !math_is_finite(a)) quotient = abs(a);
    if (b == 0) quotient = abs(a) * MATH_INFINITY;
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

precise Float math_sqrt(Float x) {
  int exponent;
  const Float m = math_radicand(x, exponent);
  const Float reciprocal = math_quick_rsqrt(m);
  const Float guess = m * reciprocal;
  const Float near = fma(math_residual(m, guess, guess), 0.5 * reciprocal, guess);
  // Tuckerman's test: the rounded root r has r previous(r) < m <= r next(r).
  const bool is_low = math_residual(m, near, near) > 0;
  const Float rival = math_neighbour(near, is_low);
  const Float root = (math_residual(m, near, rival) > 0 == is_low ? rival : near) * MATH_TWO_TO(exponent);
  return x > 0 && x < MATH_INFINITY ? root : x < 0 ? MATH_NAN : x;
}

precise Float math_rsqrt(Float x) {
  int exponent;
  const Float m = math_radicand(x, exponent);
  const Float root = math_quick_rsqrt(m) * MATH_TWO_TO(-exponent);
  const Float limit = x == 0 ? math_copysign(MATH_INFINITY, x) : x > 0 ? 0 : MATH_NAN;
  return x > 0 && x < MATH_INFINITY ? root : limit;
}

precise Float math_hypot(Float a, Float b) {
  const bool is_ordered = abs(a) > abs(b);
  int exponent;
  const Float large = math_significand(is_ordered ? a : b, Float(1), exponent);
  const Float small = math_scale(is_ordered ? b : a, -exponent);
  Float result = math_scale(math_sqrt(fma(large, large, small * small)), exponent);
  if (a == 0 || b == 0 || isnan(b)) result = abs(a) + abs(b);
  return isinf(a) || isinf(b) ? MATH_INFINITY : result;
}
