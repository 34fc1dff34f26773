// Bessel's functions of orders 0 and 1, and Airy's. Near 0 they are power series. Further out they are an exponential or
// a wave, times an amplitude that varies slowly.

// The sum of z^k / (k! (order + 1) ... (order + k)), and that of the same terms times the sums of 1 / j + 1 / (order + j).
precise Float2 math_bessel_series(Float z, Float order) {
  Float term = 1, harmonic = 0;
  Float2 sums = Float2(1, 0);
  for (int k = 1; k < 32 && abs(term) > MATH_TWO_TO(-MATH_FRACTION_BITS - 4); ++k) {
    const Float reciprocal = math_quick_reciprocal(k * (k + order));
    term *= z * reciprocal;
    harmonic = fma(2 * k + order, reciprocal, harmonic);
    sums += term * Float2(1, harmonic);
  }
  return sums;
}

// I for a `side` of 1, and J for -1.
precise Float math_regular_bessel(Float x, const int order, const int side) {
  return math_bessel_series(0.25 * side * x * x, Float(order)).x * (order == 0 ? 1 : 0.5 * x);
}

// For a `side` of 1, -K0 and K1. For -1, pi / 2 times Y.
precise Float math_singular_bessel(Float x, const int order, const int side) {
  const Float2 sums = math_bessel_series(0.25 * side * x * x, Float(order));
  const Float offset = Float(-0.11593151565841245lf) - 0.5 * order;  // Euler's constant, less log(2)
  const Float sum = (math_log(x) + offset) * sums.x - 0.5 * sums.y;
  return order == 0 ? sum : (math_is_zero(x) ? 0 : 0.5 * x * sum) + math_div(Float(side), abs(x));
}

// Amplitudes have stopped changing long before the limit.
Float math_far_reciprocal(Float x) { return math_quick_reciprocal(math_at_most(x, MATH_TWO_TO(60))); }

// (p + i q) exp(i (x - pi / 4)) sqrt(2), as a complex number.
precise Float2 math_bessel_wave(Float p, Float q, Float x) {
  const Float2 both = math_sin_cos(x);
  return p * Float2(both.x + both.y, both.x - both.y) + q * Float2(both.y - both.x, both.x + both.y);
}

precise Float math_bessel_i(Float x, const int order, const bool is_scaled) {
  const bool is_near = abs(x) < 8;
  Float result;
  if (is_near) {
    result = math_regular_bessel(x, order, 1);
  } else {
    const Float t = fma(math_far_reciprocal(abs(x)), 16, -1);
    result = (order == 0 ? math_i0_polynomial(t) : math_times_sign(math_i1_polynomial(t), x)) * math_rsqrt(abs(x));
  }
  return is_near == is_scaled ? result * math_exp(is_near ? -abs(x) : abs(x)) : result;
}

precise Float math_bessel_k(Float x, const int order, const bool is_scaled) {
  const bool is_near = x < 1.5;
  Float result;
  if (is_near) {
    result = math_singular_bessel(x, order, 1) * (order == 0 ? -1 : 1);
  } else {
    const Float t = fma(math_far_reciprocal(x), 3, -1);
    result = (order == 0 ? math_k0_polynomial(t) : math_k1_polynomial(t)) * math_rsqrt(x);
  }
  return is_near == is_scaled ? result * math_exp(is_near ? x : -x) : result;
}

// Y lags behind J by a quarter of a turn, as does each order behind the one before.
precise Float math_bessel_j_or_y(Float x, const int order, const bool is_y) {
  Float result;
  if (abs(x) < 4) {
    result = is_y ? math_singular_bessel(x, order, -1) * (2 / MATH_PI) : math_regular_bessel(x, order, -1);
  } else {
    const Float reciprocal = math_far_reciprocal(abs(x)), t = fma(reciprocal * reciprocal, 32, -1);
    const Float p = order == 0 ? math_p0_polynomial(t) : math_p1_polynomial(t);
    const Float q = order == 0 ? math_q0_polynomial(t) : math_q1_polynomial(t);
    const Float2 wave = math_bessel_wave(p, q * reciprocal, abs(x));
    result = order == 0 ? (is_y ? wave.y : wave.x) : is_y ? -wave.x : math_times_sign(wave.y, x);
    result *= math_rsqrt(is_y ? x : abs(x)) * MATH_RSQRT_PI;
  }
  return result;
}

// It is made of the functions of orders 1/3 and -1/3, at z.
precise Float math_airy_ai(Float x) {
  const Float root = math_sqrt(abs(x)), z = math_div(2 * abs(x) * root, Float(3)), reciprocal = math_far_reciprocal(z);
  Float result;
  if (z < (x > 0 ? 1.5 : 4)) {
    const Float cube = math_quick_div(x * x * x, Float(9)), third = Float(1.0lf / 3);
    result = Float(0.3550280538878172lf) * math_bessel_series(cube, -third).x;  // by the value and the slope at 0
    result -= Float(0.2588194037928068lf) * x * math_bessel_series(cube, third).x;
  } else {
    const Float t = fma(reciprocal * reciprocal, 32, -1);
    if (x > 0) result = math_k_third_polynomial(fma(reciprocal, 3, -1)) * math_exp(-z) * MATH_RSQRT_PI;
    else result = math_bessel_wave(math_p_third_polynomial(t), math_q_third_polynomial(t) * reciprocal, z).x;
    result *= math_rsqrt(2 * MATH_PI * root);
  }
  return math_is_finite(x) ? result : MATH_NAN;
}
