// The gradient of a beta sample, which keeps its tail as a parameter moves.

// The lower tail of Beta(p, q) at y is y^p (1 - y)^q / (p B(p, q) f), for a continued fraction f. This gives f, and its
// derivative by q or by p.
#if MATH_HAS_SPARE_BITS
// Here a Float2 is a value and its derivative.
precise Float2 math_dual_product(Float2 a, Float2 b) { return Float2(a.x * b.x, fma(a.x, b.y, a.y * b.x)); }

// From the top down, which loses some of the spare bits, but can stop as soon as it has converged. Each turn takes two
// levels, cleared of their fractions, and then scales the convergents so that the last has a denominator of 1.
precise Float2 math_beta_fraction(Float p, Float q, Float y, bool by_q) {
  const Float p_slope = Float(!by_q);
  Float2 f = Float2(1, 0), above = Float2(1, 0), below = Float2(0), odd = -y * Float2(p + q, 1), level = Float2(p, p_slope);
  for (Float m = 1; m <= 128; ++m) {
    ++level.x;
    above = math_dual_product(level, f) + math_dual_product(odd, above);
    below = level + math_dual_product(odd, below);
    ++level.x;
    const Float2 even = m * y * Float2(q - m, 1 - p_slope), denominator = math_dual_product(level, below) + even;
    const Float reciprocal = math_inner_div(Float(1), denominator.x);
    const Float2 scale = Float2(reciprocal, -denominator.y * reciprocal * reciprocal), before = f;
    f = math_dual_product(math_dual_product(level, above) + math_dual_product(even, f), scale);
    if (!any(greaterThan(abs(f - before), MATH_TWO_TO(-35) * abs(f)))) break;
    above = math_dual_product(above, scale);
    below = math_dual_product(below, scale);
    odd = math_dual_product(Float2(p + m, p_slope), -y * Float2(p + q + m, 1));
  }
  return f;
}
#else
precise Float2 math_beta_fraction(Float p, Float q, Float y, bool by_q) {
  Float2 f = Float2(1, 0);
  for (int m = 127; m >= 0; --m) {
    const Float i = math_div(Float(1), p + 2 * m), j = math_far_reciprocal(p + 2 * m + 1), k = math_far_reciprocal(p + 2 * m + 2);
    const Float below = math_div(Float(1), f.x), weight = (m + 1) * y * j * k * below, even = weight * (q - m - 1);
    const Float even_slope = (by_q ? weight : -even * (j + k)) - even * f.y * below, middle = math_div(Float(1), 1 + even);
    const Float factor = -(p + m) * i * y * j * middle, odd = factor * (p + q + m);
    f = Float2(1 + odd, factor + odd * ((by_q ? 0 : m * i * math_far_reciprocal(max(p + m, 1)) - j) - even_slope * middle));
  }
  return f;
}
#endif

// The gradient of a sample x of Beta(a, total - a) by a, over 1 - x.
precise Float math_dirichlet_grad(Float x, Float a, Float total) {
  const Float b = total == a ? 1e-8 * a : total - a;  // the total may have lost all of b in its rounding
  // The fraction converges slowly near the mean of a narrow law. There logit(x) is almost normal.
  Float shift = MATH_INFINITY, result;
  [[dont_flatten]] if (a + b < 1e-4 * a * b) shift = math_log(math_inner_div(x * b, (1 - x) * a));
  if (shift * shift * a * b < 9 * (a + b)) {
    result = math_inner_div(x, a) * (1 - math_inner_div(0.5 * shift * b, a + b));
  } else {
    const bool mirrors = x * (total + 2) > a + 1;
    const Float2 f = math_beta_fraction(mirrors ? b : a, mirrors ? a : b, mirrors ? 1 - x : x, mirrors);
    const Float score = math_log(x) - math_digamma(mirrors ? a : a + 1) + math_digamma(a + b) - math_inner_div(f.y, f.x);
    result = math_inner_div(x * score, (mirrors ? b : -a) * f.x);
  }
  return x == 0 ? 0 : a > 0 && b > 0 && x <= 1 ? result : MATH_NAN;
}
