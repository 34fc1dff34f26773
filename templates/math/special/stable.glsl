// The special functions that are accurate in the formula's own type.

// exp(x^2) erfc(x), for x >= 0.
precise Float math_positive_erfcx(Float x) {
  Float result = 1;
  if (x < MATH_BY_TYPE(10, 27)) {
    result = math_quick_div(math_erfc_polynomial(fma(x * math_quick_reciprocal(x + 3), 2, -1)), fma(x, 2, 1));
  } else {
    const Float step = -0.5 * math_quick_reciprocal(math_at_most(x * x, MATH_TWO_TO(60)));
    [[unroll]] for (int k = MATH_BY_TYPE(7, 13); k > 0; k -= 2) result = fma(k * step, result, 1);
    result = math_div(result * MATH_RSQRT_PI, x);
  }
  return result;
}

precise Float math_erfcx(Float x) {
  const Float scaled = math_positive_erfcx(abs(x)), bounded = math_within(x, Float(30));
  return x < 0 ? 2 * math_long_exp(math_exact_product(bounded, bounded)) - scaled : scaled;
}

precise Float math_ndtri(Float p) {
  const Float tail = p > 0.5 ? 1 - p : p, target = math_log(tail);
  Float x = tail > 1e-4 ? MATH_SQRT2 * math_erfinv(1 - 2 * tail) : math_sqrt(-2 * target - math_log(-4 * MATH_PI * target));
  // 1 - 2 tail loses a small tail's digits, so Newton's method solves for its logarithm.
  for (int step = 0; step < 3 && tail < 0.25; ++step) {
    const Float scaled = 0.5 * math_positive_erfcx(x * (MATH_SQRT2 / 2));
    x += (math_log(scaled) - fma(0.5 * x, x, target)) * scaled * Float(2.5066282746310002lf);  // sqrt(2 pi)
  }
  return (math_is_zero(tail) ? MATH_INFINITY : x) * (p < 0.5 ? -1 : 1);
}

precise Float math_trigamma(Float x) {
  const Float start = x < 0 ? 1 - x : x;
  const Float reciprocal = math_div(Float(1), start + 9);
  Float sum = 0;
  [[unroll]] for (int k = MATH_BY_TYPE(3, 9); k >= 0; --k) sum = fma(sum, reciprocal * reciprocal, MATH_BERNOULLI[k]);
  sum = fma(reciprocal * reciprocal, fma(reciprocal, sum, 0.5), reciprocal);
  for (int k = 8; k >= 0; --k) sum += math_div(Float(1), (start + k) * (start + k));
  if (x < 0) {
    const Float cosecant = math_div(MATH_PI, math_sin_cos_pi(x).x);
    sum = cosecant * cosecant - sum;
  }
  return sum;
}
