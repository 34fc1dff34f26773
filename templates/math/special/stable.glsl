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

// Both sides share one logarithm. Above 0 it is that of 1 less the tail, and what that difference loses is added back.
precise Float math_log_ndtr(Float x) {
  const Float scaled = 0.5 * math_positive_erfcx(abs(x) * (MATH_SQRT2 / 2)), bounded = math_at_most(abs(x), Float(40));
  const Float tail = scaled * math_long_exp(-0.5 * math_exact_product(bounded, bounded)), rest = 1 - tail;
  return -((x > 0 ? (tail - (1 - rest)) * (1 + tail) : 0.5 * x * x) - math_log(x > 0 ? rest : scaled));
}

precise Float math_ndtri(Float p) {
  const Float tail = p > 0.5 ? 1 - p : p;
  Float x;
  [[dont_flatten]] if (tail > 1e-7) {
    // 1 - 2 tail loses a small tail's digits, so the logarithm is taken of the tail itself.
    x = MATH_SQRT2 * (1 - 2 * tail) * math_erfinv_factor(-math_log(4 * tail * (1 - tail)));
  } else {
    const Float target = math_log(tail);
    x = math_sqrt(-2 * target - math_log(-4 * MATH_PI * target));
    [[dont_unroll]] for (int step = 0; step < 3; ++step) {  // of Newton's method
      const Float scaled = 0.5 * math_positive_erfcx(x * (MATH_SQRT2 / 2));
      x += (math_log(scaled) - fma(0.5 * x, x, target)) * scaled * Float(2.5066282746310002lf);  // sqrt(2 pi)
    }
    if (math_is_zero(tail)) x = MATH_INFINITY;
  }
  return p < 0.5 ? -x : x;
}

precise Float math_trigamma(Float x) {
  const int kTerms = MATH_BY_TYPE(4, 9);
  const Float start = x < 0 ? 1 - x : x, reciprocal = math_quick_reciprocal(start + kTerms);
  Float sum = 0;
  [[unroll]] for (int k = MATH_BY_TYPE(3, 9); k >= 0; --k) sum = fma(sum, reciprocal * reciprocal, MATH_BERNOULLI[k]);
  sum = fma(reciprocal * reciprocal, fma(reciprocal, sum, 0.5), reciprocal);
  [[unroll]] for (int k = kTerms - 1; k >= 0; --k) sum += math_quick_reciprocal((start + k) * (start + k));
  // Beyond the range of those quotients, one term is all that counts.
  [[dont_flatten]] if (!(start > MATH_TWO_TO(-60) && start < MATH_TWO_TO(60))) sum = math_div(Float(1), start < 1 ? start * start : start);
  [[dont_flatten]] if (x < 0) {
    const Float cosecant = math_div(MATH_PI, math_sin_cos_pi(x).x);
    sum = cosecant * cosecant - sum;
  }
  return sum;
}
