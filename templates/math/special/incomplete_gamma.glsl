// The gamma distribution's tails, and the gradients of gamma and beta samples, which keep their tails as a parameter moves.

// Below it a tail is a series, and from it on an integral.
#define MATH_GAMMA_SERIES_END 2

// exp(u) - 1 - u, which does not cancel for a small u. `growth` is expm1(u).
precise Float math_beyond_linear(Float u, Float growth) { return abs(u) < 0.34 ? u * u * math_exp_polynomial(u) : growth - u; }

// log(rate^count exp(-rate) / count!), whose error does not grow with its terms. The count need not be whole.
precise Float math_log_poisson_mass(Float count, Float rate) {
  Float result;
  if (count < 16) {
    result = (count == 0 ? 0 : count * math_log(rate)) - rate - math_lgamma(count + 1);
  } else {
    // Stirling's series, whose large terms are joined with the rate's.
    const Float gap = math_div(rate - count, count), reciprocal = math_far_reciprocal(count);
    const Float u = gap < -0.5 ? math_log(math_div(rate, count)) : math_log1p(gap);
    const Float rest = fma(reciprocal, math_stirling_polynomial(reciprocal * reciprocal), Float(0.9189385332046728lf));  // log(2 pi) / 2
    result = -0.5 * math_log(count) - rest - count * math_beyond_linear(u, gap);
  }
  return result;
}

// The lower tail is x^a / Gamma(a + 1) times 1 plus the first sum. The second is that sum's derivative by a.
precise Float2 math_gamma_series(Float a, Float x) {
  Float2 sums = Float2(0);
  for (int k = MATH_BY_TYPE(16, 24); k > 0; --k) {
    const Float reciprocal = math_far_reciprocal(a + k);
    sums = -x * math_quick_reciprocal(Float(k)) * (Float2(math_at_most(a, MATH_TWO_TO(60)) * reciprocal, k * reciprocal * reciprocal) + sums);
  }
  return sums;
}

// The density of u = log(t / x), over its value at 0, is exp((a - x) u - x (exp(u) - 1 - u)). This integrates it, and its
// product with u, from 0 away from the mode. So the sums are negative for x < a.
precise Float2 math_gamma_integrals(Float a, Float x) {
  // A bound on where the exponent reaches -38, which a step of Newton's method tightens.
  const Float y = math_div(Float(38), x), bound = y + math_sqrt(2 * y), linear = math_div(Float(38), abs(x - a));
  Float end = x < a ? -min(bound, linear) : min(math_log1p(bound), linear);
  const Float growth = math_expm1(end);
  end -= math_div((x - a) * end + x * math_beyond_linear(end, growth) - 38, x - a + x * growth);
  Float2 sums = Float2(0);
  for (int i = 0; i < 2 * kMathGaussRule.length(); ++i) {
    const Float2 node = kMathGaussRule[i / 2];
    const Float u = end * (i % 2 == 0 ? 0.5 - node.x : 0.5 + node.x);
    sums += node.y * math_exp((a - x) * u - x * math_beyond_linear(u, math_expm1(u))) * Float2(1, u);
  }
  return end * sums;
}

precise Float math_gamma_tail(Float a, Float x, const bool is_upper) {
  Float result;
  if (x < MATH_GAMMA_SERIES_END) {
    // The term with digamma restores what the rounding of a + 1 takes from a small a.
    const Float b = a + 1, power = a * math_log(x) - math_lgamma(b) - math_digamma(b) * (a - (b - 1));
    const Float sum = math_gamma_series(a, x).x;
    result = is_upper ? -math_expm1(power) - math_exp(power) * sum : math_exp(power) * (1 + sum);
  } else {
    const Float tail = a * abs(math_gamma_integrals(a, x).x) * math_exp(math_log_poisson_mass(a, x));
    result = is_upper == (x < a) ? 1 - tail : tail;
  }
  result = result < 0 ? 0 : math_at_most(result, Float(1));
  if (a == 0 || isinf(x)) result = Float(!is_upper);
  if (x == 0 || isinf(a)) result = Float(is_upper);
  return a < 0 || x < 0 || (a == x && (a == 0 || isinf(a))) || (a == 0 && isnan(x)) ? MATH_NAN : result;
}

// The gradient of a sample x of Gamma(a) by a.
precise Float math_standard_gamma_grad(Float a, Float x) {
  const bool is_near = x < MATH_GAMMA_SERIES_END;
  const Float score = math_log(x) - math_digamma(is_near ? a + 1 : a);
  const Float2 sums = is_near ? math_gamma_series(a, x) : math_gamma_integrals(a, x);
  const Float slope = is_near ? -math_div(x * math_exp(x), a) * (score * (1 + sums.x) + sums.y) : x * (score * sums.x + sums.y);
  return x == 0 ? 0 : a > 0 ? slope : MATH_NAN;
}

// The lower tail of Beta(p, q) at y is y^p (1 - y)^q / (p B(p, q) f), for a continued fraction f. This gives f, and its
// derivative by q or by p.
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

// The gradient of a sample x of Beta(a, total - a) by a, over 1 - x.
precise Float math_dirichlet_grad(Float x, Float a, Float total) {
  const Float b = total == a ? 1e-8 * a : total - a;  // the total may have lost all of b in its rounding
  const Float shift = math_log(math_div(x * b, (1 - x) * a)), variance = math_div(a + b, a * b);
  // The fraction converges slowly near the mean of a narrow law. There logit(x) is almost normal.
  Float result = math_div(x, a) * (1 - math_div(0.5 * shift * b, a + b));
  if (!(variance < 1e-4 && shift * shift < 9 * variance)) {
    const bool mirrors = x * (total + 2) > a + 1;
    const Float2 f = math_beta_fraction(mirrors ? b : a, mirrors ? a : b, mirrors ? 1 - x : x, mirrors);
    const Float score = math_log(x) - math_digamma(mirrors ? a : a + 1) + math_digamma(a + b) - math_div(f.y, f.x);
    result = math_div(x * score, (mirrors ? b : -a) * f.x);
  }
  return x == 0 ? 0 : a > 0 && b > 0 && x <= 1 ? result : MATH_NAN;
}
