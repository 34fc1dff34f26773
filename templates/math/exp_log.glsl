// Exponentials and logarithms, from polynomials: GLSL's exp loses bits as |x| grows, and its log near 1.

// Beyond it exp is 0 or infinite, and within it math_scale takes the exponent.
#define MATH_EXP_LIMIT Float(MATH_BY_TYPE(160, 1100))

// The r in x = n log(2) + r, with |r| <= log(2) / 2.
precise Float math_exp_reduce(Float x, out int n) {
  precise const Float sum = fma(x, MATH_LOG2_E, MATH_ROUNDER);
  n = math_rounded_integer(sum);
  const Float multiple = sum - MATH_ROUNDER;
  return fma(multiple, -MATH_LN2_LOW, fma(multiple, -MATH_LN2_HIGH, x));
}

precise Float math_reduced_expm1(Float r) { return fma(r * r, math_exp_polynomial(r), r); }

precise Float math_exp(Float x) {
  int n;
  const Float r = math_exp_reduce(math_within(x, MATH_EXP_LIMIT), n);
  return math_scale(1 + math_reduced_expm1(r), n);
}

// For an argument with more bits than a Float has.
precise Float math_long_exp(Float2 x) {
  int n;
  const Float r = math_exp_reduce(math_within(x.x, MATH_EXP_LIMIT), n) + (abs(x.x) < MATH_EXP_LIMIT ? x.y : 0);
  return math_scale(1 + math_reduced_expm1(r), n);
}

precise Float math_exp2(Float x) {
  const Float bounded = math_within(x, MATH_EXP_LIMIT);
  const Float sum = bounded + MATH_ROUNDER;
  const Float r = (bounded - (sum - MATH_ROUNDER)) * MATH_LN2;
  return math_scale(1 + math_reduced_expm1(r), math_rounded_integer(sum));
}

precise Float math_expm1(Float x) {
  int n;
  const Float r = math_exp_reduce(math_within(x, Float(MATH_BY_TYPE(89, 710))), n);
  const Float half_scale = MATH_TWO_TO(max(n, -64) - 1);  // the whole may overflow where the result does not
  const Float result = 2 * fma(half_scale, math_reduced_expm1(r), half_scale - 0.5);
  return abs(x) < MATH_TWO_TO(-64) ? x : result;
}

precise Float math_sigmoid(Float x) {
  int n;
  // At this limit the scale becomes 0.
  const Float r = math_exp_reduce(-math_at_most(abs(x), Float(MATH_BY_TYPE(88, 709))), n);
  const Float decay = (1 + math_reduced_expm1(r)) * MATH_TWO_TO(n);
  return math_at_most(math_quick_div(x >= 0 ? 1 : decay, 1 + decay), Float(1));
}

// log(m), where x = m 2^exponent and m is within a factor of sqrt(2) of 1.
precise Float math_reduced_log(Float x, out Float exponent) {
  int n;
  const Float f = math_significand(x, MATH_SQRT2 / 2, n) - 1;
  exponent = n;
  // log(1 + f) = 2 atanh(s), and 2 s = f - s f. So the quotient's error reaches only the smaller term.
  const Float s = f * math_quick_reciprocal(2 + f);
  return fma(s, fma(s * s, math_log_polynomial(s * s), -f), f);
}

// `result` for a positive and finite x, and otherwise what the logarithm is in any base.
Float math_log_or_limit(Float x, Float result) {
  const Float limit = mix(mix(x, MATH_NAN, math_is_negative(x)), -MATH_INFINITY, math_is_zero(x));
  return math_is_positive_and_finite(x) ? result : limit;
}

precise Float math_log(Float x) {
  Float exponent;
  const Float reduced = math_reduced_log(x, exponent);
  return math_log_or_limit(x, fma(exponent, MATH_LN2_HIGH, fma(exponent, MATH_LN2_LOW, reduced)));
}

precise Float math_log2(Float x) {
  Float exponent;
  const Float reduced = math_reduced_log(x, exponent);
  return math_log_or_limit(x, fma(reduced, MATH_LOG2_E, exponent));
}

precise Float math_log1p(Float x) {
  const Float sum = 1 + x;
  const Float lost = (x - (sum - 1)) * math_quick_reciprocal(math_at_most(sum, MATH_TWO_TO(64)));
  Float exponent;
  const Float reduced = math_reduced_log(sum, exponent);
  const Float result = fma(exponent, MATH_LN2_HIGH, reduced + fma(exponent, MATH_LN2_LOW, lost));
  return sum == 1 ? x : math_log_or_limit(sum, result);
}
