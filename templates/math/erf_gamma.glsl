// The error function and the gamma function, with their relatives.

// For x >= 0.
precise Float math_positive_erfc(Float x) {
  const Float bounded = math_at_most(x, Float(MATH_BY_TYPE(10.25, 27.5)));  // where it has underflowed
  // Written so that the quotient's error vanishes at 0, where the polynomial is steepest.
  const Float mapped = fma(bounded * math_quick_reciprocal(bounded + 3), 2, -1);
  const Float scaled = math_quick_div(math_erfc_polynomial(mapped), fma(bounded, 2, 1));
  return scaled * math_long_exp(-math_exact_product(bounded, bounded));
}

precise Float math_erfc(Float x) {
  const Float tail = math_positive_erfc(abs(x));
  return x < 0 ? 2 - tail : tail;
}

// A float's is in ndtr.glsl.
#if MATH_BY_TYPE(0, 1)
precise Float math_ndtr(Float x) {
  const Float tail = 0.5 * math_positive_erfc(abs(x) * (MATH_SQRT2 / 2));
  return x < 0 ? tail : 1 - tail;
}
#endif

precise Float math_erf(Float x) {
  const Float near_zero = x * (1 + math_erf_polynomial(x * x));
  const Float near_one = fma(math_ndtr(-abs(x) * MATH_SQRT2), -2, 1);
  return math_copysign(abs(x) < 1 ? near_zero : near_one, x);
}

// erfinv(x) / x, where w = -log(1 - x^2).
precise Float math_erfinv_factor(Float w) {
  Float factor = math_erfinv_polynomial(w - 2);
  if (w > 4) {
    const Float root = math_sqrt(w);
    factor = math_erfinv_tail_polynomial(root - 3);
#if MATH_BY_TYPE(0, 1)
    if (w > 16) factor = math_erfinv_end_polynomial(root - 5);
#endif
  }
  return factor;
}

precise Float math_erfinv(Float x) {
  const Float factor = math_erfinv_factor(-math_log((1 - x) * (1 + x)));
  return x * (abs(x) == 1 ? MATH_INFINITY : factor);
}

// From here on, the asymptotic series serve.
#define MATH_GAMMA_LIMIT 8

// For x > -1/4.
precise Float math_right_lgamma(Float x) {
  Float result;
  if (x < MATH_GAMMA_LIMIT) {
    // The recurrence leads to 2 + t. A factor of t in the result keeps it accurate at its roots, 1 and 2.
    const Float whole = int(x + 0.75);
    const Float t = x - whole;
    Float product = whole == 0 ? abs(fma(x, x, x)) : whole == 1 ? x : 1;
    for (Float i = 2; i < whole; ++i) product *= t + i;
    if (math_is_subnormal(x)) product = math_copysign(x, Float(1));
    result = fma(t, math_lgamma_polynomial(t + 0.25), math_log(product) * (whole < 2 ? -1 : 1));
  } else {
    const Float reciprocal = math_quick_reciprocal(math_at_most(x, MATH_TWO_TO(60)));
    const Float offset = Float(0.4189385332046727lf);  // (log(2 pi) - 1) / 2
    result = fma(x - 0.5, math_log(x) - 1, fma(reciprocal, math_stirling_polynomial(reciprocal * reciprocal), offset));
  }
  return result;
}

precise Float math_lgamma(Float x) {
  const bool reflects = x <= -0.25;
  Float result = math_right_lgamma(reflects ? -x : x);
  if (reflects) result = -math_log(abs(x * math_sin_cos_pi(x).x) * (1 / MATH_PI)) - result;
  return reflects && math_is_whole(x) ? MATH_INFINITY : result;
}

// For x >= 1.
precise Float math_right_digamma(Float x) {
  Float result;
  if (x < MATH_GAMMA_LIMIT) {
    Float sum = 0;
    for (; x > 3; --x) sum += math_quick_reciprocal(x - 1);
    const Float2 root = Float2(1.4616321449683622lf, MATH_BY_TYPE(1.243815006546356e-8, 9.549995429965697e-17lf));
    result = fma(x - root.x - root.y, math_digamma_polynomial(x - 2), sum);
  } else {
    const Float reciprocal = math_quick_reciprocal(math_at_most(x, MATH_TWO_TO(60)));
    result = math_log(x) - reciprocal * fma(reciprocal, math_digamma_far_polynomial(reciprocal * reciprocal), 0.5);
  }
  return result;
}

precise Float math_digamma(Float x) {
  const bool reflects = x < -MATH_TWO_TO(-64);
  Float result = math_right_digamma(x < 1 ? 1 + abs(x) : x);
  if (x < 1) {
    // Less pi cot(pi x) by the reflection, or less 1 / x by the recurrence.
    const Float2 ratio = reflects ? math_sin_cos_pi(x) * Float2(1, MATH_PI) : Float2(x, 1);
    result -= math_div(ratio.y, ratio.x);
  }
  return reflects && math_is_whole(x) ? MATH_NAN : result;
}
