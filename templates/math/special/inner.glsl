// Steps inside the special functions. A double that ends as an f32 needs only 34 of its bits, and is never subnormal.

#if MATH_HAS_SPARE_BITS
precise Float math_inner_div(Float a, Float b) {
  const uint size = math_high_word(b) & ~MATH_SIGN_BIT, lowest = math_high_word(MATH_TWO_TO(-120));
  Float quotient = a * math_quick_reciprocal(b);
  [[dont_flatten]] if (size - lowest >= 240u << MATH_EXPONENT_SHIFT) quotient = math_div(a, b);
  return quotient;
}

precise Float math_inner_exp(Float x) {
  const Float sum = fma(x, MATH_LOG2_E, MATH_ROUNDER), r = fma(x, MATH_LOG2_E, MATH_ROUNDER - sum);
  const Float power = fma(r, math_inner_exp_polynomial(r), 1);
  Float result = math_with_high_word(power, math_high_word(power) + uint(math_rounded_integer(sum) << MATH_EXPONENT_SHIFT));
  [[dont_flatten]] if (!(abs(x) < 707)) result = x < 0 ? 0 : x * MATH_INFINITY;
  return result;
}

// To 41 bits, so that a power made of it has 34.
precise Float math_inner_log(Float x) {
  const uint word = math_high_word(x);
  const int n = int(word - math_high_word(MATH_SQRT2 / 2)) >> MATH_EXPONENT_SHIFT;
  const Float m = math_with_high_word(x, word - uint(n << MATH_EXPONENT_SHIFT)), s = (m - 1) * math_quick_reciprocal(m + 1);
  Float result = fma(s, fma(s * s, math_inner_log_polynomial(s * s), 2), n * MATH_LN2);
  [[dont_flatten]] if (word - 1 >= math_high_word(MATH_INFINITY) - 1) result = math_log_or_limit(x, result);
  return result;
}

// For a positive x.
precise Float math_inner_pow(Float x, Float y) { return math_inner_exp(math_within(y, MATH_TWO_TO(70)) * math_inner_log(x)); }
#else
Float math_inner_div(Float a, Float b) { return math_div(a, b); }
Float math_inner_exp(Float x) { return math_exp(x); }
Float math_inner_log(Float x) { return math_log(x); }
Float math_inner_pow(Float x, Float y) { return math_general_pow(x, y); }
#endif

// For what has stopped changing long before the limit.
Float math_far_reciprocal(Float x) { return math_quick_reciprocal(math_at_most(x, MATH_TWO_TO(60))); }
