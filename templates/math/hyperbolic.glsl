// Hyperbolic functions and their inverses, in forms that neither cancel near 0 nor overflow early.

// exp(|x|) / 2 and exp(-|x|) / 2. The second is exact enough only to be added to the first.
precise Float2 math_half_exps(Float x) {
  int n;
  const Float r = math_exp_reduce(math_at_most(abs(x), MATH_EXP_LIMIT), n);
  const Float growth = math_scale(1 + math_reduced_expm1(r), n - 1);
  return Float2(growth, 0.25 * math_quick_reciprocal(math_at_most(growth, MATH_TWO_TO(64))));
}

precise Float math_sinh(Float x) {
  const Float2 halves = math_half_exps(x);
  const Float near_zero = fma(x * (x * x), math_sinh_polynomial(x * x), x);
  return math_copysign(abs(x) < 1 ? near_zero : halves.x - halves.y, x);
}

precise Float math_cosh(Float x) {
  const Float2 halves = math_half_exps(x);
  return halves.x + halves.y;
}

precise Float math_tanh(Float x) {
  int n;
  const Float r = math_exp_reduce(-2 * math_at_most(abs(x), Float(20)), n);
  const Float scale = MATH_TWO_TO(n);
  const Float decay_minus_one = fma(scale, math_reduced_expm1(r), scale - 1);
  return math_copysign(math_at_most(math_quick_div(-decay_minus_one, decay_minus_one + 2), Float(1)), x);
}

// Above it, asinh and acosh are log(2 x).
#define MATH_HYPERBOLIC_LIMIT MATH_TWO_TO(28)

precise Float math_asinh(Float x) {
  const bool is_large = abs(x) > MATH_HYPERBOLIC_LIMIT;
  const Float excess = math_quick_div(x * x, 1 + math_moderate_sqrt(fma(x, x, 1)));
  return math_copysign(math_log1p(abs(x) + (is_large ? -1 : excess)) + (is_large ? MATH_LN2 : 0), x);
}

precise Float math_acosh(Float x) {
  const bool is_large = x > MATH_HYPERBOLIC_LIMIT;
  const Float root = math_moderate_sqrt((x - 1) * (x + 1));
  const Float result = math_log1p((x - 1) + (is_large || x == 1 ? 0 : root)) + (is_large ? MATH_LN2 : 0);
  return x < 1 ? MATH_NAN : result;
}

precise Float math_atanh(Float x) {
  return math_copysign(0.5 * math_log1p(math_div(2 * abs(x), 1 - abs(x))), x);
}
