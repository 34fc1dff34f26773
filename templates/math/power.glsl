// What needs a logarithm with more bits than a Float has: a power magnifies its error by up to 2^10.

// log |x|, to 11 more bits, for a finite x other than 0.
precise Float2 math_long_log(Float x) {
  int n;
  const Float m = math_significand(x, MATH_SQRT2 / 2, n);
  // log(m) = 2 atanh(s) = 2 s + s^3 (2/3 + ...), where s = (m - 1) / (m + 1).
  const Float2 divisor = math_exact_sum(Float(1), m);
  const Float reciprocal = math_quick_reciprocal(divisor.x);
  const Float guess = (m - 1) * reciprocal;
  const Float2 s = Float2(guess, fma(-guess, divisor.y, math_residual(m - 1, guess, divisor.x)) * reciprocal);
  const Float2 square = math_long_product(s, s);
  const Float2 two_thirds = Float2(Float(2.0lf / 3), MATH_BY_TYPE(-1.9868215517249155e-8, 3.700743415417188e-17lf));
  const Float z = square.x + square.y;
  const Float2 factor = math_exact_sum(two_thirds.x, fma(z, math_long_log_polynomial(z), two_thirds.y));
  const Float2 tail = math_long_product(math_long_product(square, s), factor);
  const Float2 reduced = math_exact_sum(2 * s.x, tail.x);
  const Float2 sum = math_exact_sum(n * MATH_LN2_HIGH, reduced.x);
  return math_exact_sum(sum.x, fma(Float(n), MATH_LN2_LOW, sum.y + (reduced.y + fma(s.y, 2, tail.y))));
}

// The long logarithm makes it exact for powers of ten.
precise Float math_log10(Float x) {
  const Float2 log10_e = Float2(0.4342944819032518lf, MATH_BY_TYPE(-1.0103049952192578e-8, 1.098319650216765e-17lf));
  const Float2 product = math_long_product(math_long_log(x), log10_e);
  return math_log_or_limit(x, product.x + product.y);
}

precise Float math_general_pow(Float x, Float y) {
  // Any x but 1 overflows or underflows with an exponent this large.
  const Float2 exponent = Float2(math_within(y, MATH_TWO_TO(70)), 0);
  Float result = math_long_exp(math_long_product(math_long_log(x), exponent));
  if (math_is_zero(x) || isinf(x)) result = math_is_zero(x) == math_is_negative(y) ? MATH_INFINITY : 0;
  const bool is_whole = math_is_whole(y);
  result = math_times_sign(result, is_whole && !math_is_whole(0.5 * y) ? x : 1);
  if (isnan(x) || isnan(y) || (math_is_below_zero(x) && !isinf(x) && !is_whole)) result = MATH_NAN;
  return x == 1 || math_is_zero(y) ? 1 : result;
}

// The exponent is mostly a scalar, so these branches are uniform.
precise Float math_pow(Float x, Float y) {
  Float result;
  if (y == 2 || y == 3) {
    result = x * x * (y == 3 ? x : 1);
  } else if (y == 0.5) {
    result = isinf(x) ? MATH_INFINITY : abs(math_sqrt(x));
  } else if (y == -1) {
    result = math_div(Float(1), x);
  } else {
    result = y == 1 ? x : math_general_pow(x, y);
  }
  return result;
}
