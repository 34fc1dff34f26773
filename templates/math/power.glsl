// What needs a logarithm with more bits than a Float has: a power magnifies its error by up to 2^10.

// log |x|, to 11 more bits, for a finite x other than 0. The first part has only half of the bits. So do the other high
// parts here, whose products are then exact.
precise Float2 math_long_log(Float x) {
  int n;
  const Float m = math_significand(x, MATH_SQRT2 / 2, n);
  // log(m) = 2 atanh(s) = s (2 + 2/3 s^2 + ...), where s = f / (2 + f).
  const Float f = m - 1, reciprocal = math_quick_reciprocal(m + 1), s_high = math_high_half(f * reciprocal);
  const Float s_low = math_short_residual(fma(s_high, -2, f), s_high, f) * reciprocal, s = s_high + s_low;
  const Float z_high = s_high * s_high, z = s * s, two_thirds = Float(2.0lf / 3);
  const Float rounder = MATH_BY_TYPE(12288.0, 402653184.0lf);  // to half of the bits of 2
  const Float excess = fma(z, two_thirds, rounder) - rounder;
  const Float factor_low = fma(fma(s_low, s + s_high, fma(excess, -1.5, z_high)), two_thirds, z * z * math_long_log_polynomial(z));
  const Float large = s_high * (2 + excess), small = fma(s_low, 2 + excess, fma(s, factor_low, n * MATH_LN2_LOW));
  const Float whole = n * MATH_LN2_HIGH, high = math_high_half(whole + large + small);
  return Float2(high, whole - high + large + small);
}

// The long logarithm makes it exact for powers of ten.
precise Float math_log10(Float x) {
  const Float2 logarithm = math_long_log(x), log10_e = Float2(0.434326171875, -3.168997174817235e-5lf);
  const Float small = fma(logarithm.x, log10_e.y, logarithm.y * Float(0.4342944819032518lf));
  return math_log_or_limit(x, fma(logarithm.x, log10_e.x, small));
}

precise Float math_general_pow(Float x, Float y) {
  const Float2 logarithm = math_long_log(x);
  const Float y_high = math_high_half(y), large = y_high * logarithm.x, small = fma(y - y_high, logarithm.x, y * logarithm.y);
  const Float sum = fma(large + small, MATH_LOG2_E, MATH_ROUNDER), multiple = sum - MATH_ROUNDER;
  const Float r_high = fma(multiple, -MATH_LN2_HIGH, large), r_low = fma(multiple, -MATH_LN2_LOW, small), r = r_high + r_low;
  const Float power = 1 + (r_high + fma(r * r, math_exp_polynomial(r), r_low));
  const int n = math_rounded_integer(sum);
  Float result = power * MATH_TWO_TO(n);
  [[dont_flatten]] if (!all(bvec2(math_is_positive_and_finite(x), abs(multiple) < MATH_BIAS - 1))) {
    const bool grows = math_is_negative(y) == abs(x) < 1, is_whole = math_is_whole(y);
    const bool is_in_range = all(bvec3(abs(large) < MATH_EXP_LIMIT, !math_is_zero(x), !isinf(x)));
    result = is_in_range ? math_scale(power, n) : abs(x) == 1 ? 1 : grows ? MATH_INFINITY : 0;
    result = math_times_sign(result, is_whole && !math_is_whole(0.5 * y) ? x : 1);
    if (isnan(x) || isnan(y) || (math_is_below_zero(x) && !isinf(x) && !is_whole)) result = MATH_NAN;
    if (x == 1 || math_is_zero(y)) result = 1;
  }
  return result;
}

// The exponent is mostly a scalar, so these branches are uniform.
precise Float math_pow(Float x, Float y) {
  Float result;
  [[dont_flatten]] if (y != 1 && y != 2 && y != 3 && y != 0.5 && y != -1) {
    result = math_general_pow(x, y);
  } else if (y == 0.5) {
    result = isinf(x) ? MATH_INFINITY : abs(math_sqrt(x));
  } else if (y == -1) {
    result = math_div(Float(1), x);
  } else {
    result = y == 1 ? x : x * x * (y == 3 ? x : 1);
  }
  return result;
}
