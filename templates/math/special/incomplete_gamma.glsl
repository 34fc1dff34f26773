// The gamma distribution's tails, and the gradient of a sample, which keeps its tail as the shape moves.

// Below it a tail is a series, and from it on an integral.
#define MATH_GAMMA_SERIES_END 2

#define MATH_HALF_LOG_TURN Float(0.9189385332046728lf)  // log(2 pi) / 2

// exp(u) - 1 - u, which does not cancel for a small u. `growth` is expm1(u).
precise Float math_beyond_linear(Float u, Float growth) { return abs(u) < 0.34 ? u * u * math_exp_polynomial(u) : growth - u; }

// log(rate^count exp(-rate) / count!), whose error does not grow with its terms. The count need not be whole.
precise Float math_log_poisson_mass(Float count, Float rate) {
  Float result;
  if (count < 16) {
    result = (count == 0 ? 0 : count * math_inner_log(rate)) - rate - math_lgamma(count + 1);
  } else {
    // Stirling's series, whose large terms are joined with the rate's.
    const Float gap = math_inner_div(rate - count, count), reciprocal = math_far_reciprocal(count);
    const Float u = gap < -0.5 ? math_inner_log(math_inner_div(rate, count)) : math_log1p(gap);
    const Float rest = fma(reciprocal, math_stirling_polynomial(reciprocal * reciprocal), MATH_HALF_LOG_TURN);
    result = -0.5 * math_inner_log(count) - rest - count * math_beyond_linear(u, gap);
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
  // A bound on where the exponent has fallen to no account, which a step of Newton's method tightens.
  const Float depth = REAL == F64 ? 38 : 26;
  const Float y = math_inner_div(depth, x), bound = y + math_sqrt(2 * y), linear = math_inner_div(depth, abs(x - a));
  Float end = x < a ? -min(bound, linear) : min(math_log1p(bound), linear);
  const Float growth = math_expm1(end);
  end -= math_inner_div((x - a) * end + x * math_beyond_linear(end, growth) - depth, x - a + x * growth);
  Float2 sums = Float2(0);
  for (int i = 0; i < 2 * kMathGaussRule.length(); ++i) {
    const Float2 node = kMathGaussRule[i / 2];
    const Float u = end * (i % 2 == 0 ? 0.5 - node.x : 0.5 + node.x);
    sums += node.y * math_inner_exp((a - x) * u - x * math_beyond_linear(u, math_expm1(u))) * Float2(1, u);
  }
  return end * sums;
}

#if MATH_HAS_SPARE_BITS
// Spare bits allow a far quicker way for most arguments: a series of positive terms, which needs no division. Up to
// this x the upper tail is so large that to take it as 1 less the lower costs only the spare bits.
bool math_suits_rising_series(Float a, Float x) { return all(bvec4(a > 0, a < 100, x > 0, x < min(fma(a, 1.5, 6), a + 20))); }

// The lower tail is x^a exp(-x) sum / Gamma(end), and Gamma(end) is Gamma(a + 1) product. `slope` is the sum's derivative by a.
struct MathRisingSeries {
  Float sum, slope, product, end;
};

precise MathRisingSeries math_rising_series(Float a, Float x) {
  Float sum = 1, slope = 0, product = 1, end = a + 1, power = 1;
  do {
    [[unroll]] for (int step = 0; step < 4; ++step) {
      power *= x;
      slope = fma(slope, end, sum);
      sum = fma(sum, end, power);
      product *= end;
      ++end;
    }
  } while (any(bvec2(end < MATH_GAMMA_LIMIT, power > MATH_TWO_TO(-45) * sum)));
  return MathRisingSeries(sum, slope, product, end);
}
#endif

precise Float math_gamma_tail(Float a, Float x, const bool is_upper) {
  Float result;
#if MATH_HAS_SPARE_BITS
  // A tiny shape's upper tail is small everywhere.
  if (all(bvec2(math_suits_rising_series(a, x), !is_upper || a > (x < 2 ? 1.0 / 128 : 0.25)))) {
    const MathRisingSeries series = math_rising_series(a, x);
    const Float end = series.end, reciprocal = math_quick_reciprocal(end);
    const Float rest = fma(reciprocal, math_stirling_polynomial(reciprocal * reciprocal), MATH_HALF_LOG_TURN);
    const Float lower = series.sum * math_exp(a * math_log(x) - x - fma(end - 0.5, math_log(end), rest - end));
    return is_upper ? 1 - lower : lower;
  }
#endif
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
#if MATH_HAS_SPARE_BITS
  if (math_suits_rising_series(a, x)) {
    const MathRisingSeries series = math_rising_series(a, x);
    const Float reciprocal = math_quick_reciprocal(series.end);
    // log(x) - digamma(end)
    const Float score = math_log(x * reciprocal) + reciprocal * fma(reciprocal, math_digamma_far_polynomial(reciprocal * reciprocal), 0.5);
    return math_div(-x * fma(score, series.sum, series.slope), a * series.product);
  }
#endif
  const bool is_near = x < MATH_GAMMA_SERIES_END;
  const Float score = math_log(x) - math_digamma(is_near ? a + 1 : a);
  const Float2 sums = is_near ? math_gamma_series(a, x) : math_gamma_integrals(a, x);
  const Float slope = is_near ? -math_div(x * math_exp(x), a) * (score * (1 + sums.x) + sums.y) : x * (score * sums.x + sums.y);
  return x == 0 ? 0 : a > 0 ? slope : MATH_NAN;
}
