// Hurwitz's zeta function, which is the sum of (q + k)^-x, and the derivatives of digamma.

// The first terms one by one, and the rest by Euler and Maclaurin's formula.
precise Float math_positive_zeta(Float x, Float q) {
  const int kTerms = REAL == F64 ? 9 : 4, kCorrections = REAL == F64 ? 10 : 7;
  const Float w = q + kTerms, reciprocal = math_inner_div(Float(1), w), ratio = x * reciprocal;
  Float series = 0, sum = 0;
  [[unroll]] for (int k = kCorrections - 1; k >= 0; --k) {
    const Float growth = fma(reciprocal, 2 * k + 1, ratio) * fma(reciprocal, 2 * k + 2, ratio);
    series = fma(growth, series, MATH_BERNOULLI[k]) * math_quick_reciprocal(Float((2 * k + 1) * (2 * k + 2)));
  }
  const Float rest = math_inner_div(w, x - 1) + 0.5 + ratio * series;
  [[dont_unroll]] for (Float k = kTerms; k >= 0; --k) {
    const Float term = math_inner_pow(q + k, -x);
    sum += k == kTerms && term != 0 ? term * rest : term;
  }
  return sum;
}

precise Float math_zeta(Float x, Float q) {
  // The terms of a negative q that lie below 0 are the difference of two sums.
  const Float side = math_is_whole(0.5 * x) ? 1 : -1;
  Float sum = 0;
  for (int part = q < 0 ? 2 : 0; part >= 0; --part) {
    const Float start = part == 2 ? 1 - q : part == 1 ? math_ceil(q) - q : q < 0 ? q - math_floor(q) : q;
    sum += (part == 2 ? -side : part == 1 ? side : 1) * math_positive_zeta(x, start);
  }
  if (q <= 0) sum = math_is_whole(q) ? MATH_INFINITY : math_is_whole(x) ? sum : MATH_NAN;
  return x == 1 ? MATH_INFINITY : x < 1 ? MATH_NAN : sum;
}

precise Float math_polygamma(Float n, Float x) {
  Float factorial = math_is_whole(0.5 * n) ? -1 : 1;
  for (int k = 2; k <= n && k <= 171; ++k) factorial *= k;  // by then it has overflowed
  const Float result = n == 0 ? math_digamma(x) : factorial * math_zeta(n + 1, x);
  return n >= 0 && math_is_whole(n) ? result : MATH_NAN;
}
