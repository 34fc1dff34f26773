// Bessel's functions of orders 0 and 1, and Airy's. Near 0 they are polynomials, some with a logarithm. Further out they
// are an exponential or a wave, times an amplitude that varies slowly.

// I or J, from its polynomial at x^2.
precise Float math_regular_bessel(Float x, const int order, Float polynomial) {
  return order == 0 ? fma(x * x, polynomial, 1) : 0.5 * x * fma(x * x, polynomial, 1);
}

// For a `side` of 1, -K0 and K1, from I. For -1, pi / 2 times Y, from J.
precise Float math_singular_bessel(Float x, const int order, const int side, Float regular, Float polynomial) {
  const Float logarithmic = math_inner_log(x) * regular;
  if (order == 0) return logarithmic + polynomial;
  return fma(x, polynomial, x == 0 ? 0 : logarithmic) + math_inner_div(Float(side), abs(x));
}

// (p + i q) exp(i (x - pi / 4)) sqrt(2), as a complex number.
precise Float2 math_bessel_wave(Float p, Float q, Float x) {
  const Float2 both = math_sin_cos(x);
  return p * Float2(both.x + both.y, both.x - both.y) + q * Float2(both.y - both.x, both.x + both.y);
}

precise Float math_bessel_i(Float x, const int order, const bool is_scaled) {
  Float result;
  [[dont_flatten]] if (abs(x) < 8) {
    result = math_regular_bessel(x, order, order == 0 ? math_near_i0_polynomial(x * x) : math_near_i1_polynomial(x * x));
    if (is_scaled) result *= math_inner_exp(-abs(x));
  } else {
    const Float t = fma(math_far_reciprocal(abs(x)), 16, -1);
    result = (order == 0 ? math_i0_polynomial(t) : math_times_sign(math_i1_polynomial(t), x)) * math_rsqrt(abs(x));
    if (!is_scaled) result *= math_inner_exp(abs(x));
  }
  return result;
}

precise Float math_bessel_k(Float x, const int order, const bool is_scaled) {
  Float result;
  [[dont_flatten]] if (x < 1.5) {
    const Float z = x * x, i = math_regular_bessel(x, order, order == 0 ? math_small_i0_polynomial(z) : math_small_i1_polynomial(z));
    result = math_singular_bessel(x, order, 1, i, order == 0 ? math_near_k0_polynomial(z) : math_near_k1_polynomial(z));
    if (order == 0) result = -result;
    if (is_scaled) result *= math_inner_exp(x);
  } else {
    const Float t = fma(math_far_reciprocal(x), 3, -1);
    result = (order == 0 ? math_k0_polynomial(t) : math_k1_polynomial(t)) * math_rsqrt(x);
    if (!is_scaled) result *= math_inner_exp(-x);
  }
  return result;
}

// Y lags behind J by a quarter of a turn, as does each order behind the one before.
precise Float math_bessel_j_or_y(Float x, const int order, const bool is_y) {
  Float result;
  [[dont_flatten]] if (abs(x) < 4) {
    const Float z = x * x;
    result = math_regular_bessel(x, order, order == 0 ? math_near_j0_polynomial(z) : math_near_j1_polynomial(z));
    if (is_y) {
      const Float rest = order == 0 ? math_near_y0_polynomial(z) : math_near_y1_polynomial(z);
      result = math_singular_bessel(x, order, -1, result, rest) * (2 / MATH_PI);
    }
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

// Away from 0 it is made of the functions of orders 1/3 and -1/3, at z.
precise Float math_airy_ai(Float x) {
  const Float cube = x * x * x;
  Float result;
  [[dont_flatten]] if (cube > -36 && cube < 5.0625) {
    result = Float(0.3550280538878172lf) * fma(cube, math_airy_even_polynomial(cube), 1);  // by the value and the slope at 0
    result -= Float(0.2588194037928068lf) * x * fma(cube, math_airy_odd_polynomial(cube), 1);
  } else {
    const Float root = math_sqrt(abs(x)), z = math_inner_div(2 * abs(x) * root, Float(3)), reciprocal = math_far_reciprocal(z);
    const Float t = fma(reciprocal * reciprocal, 32, -1);
    if (x > 0) result = math_k_third_polynomial(fma(reciprocal, 3, -1)) * math_inner_exp(-z) * MATH_RSQRT_PI;
    else result = math_bessel_wave(math_p_third_polynomial(t), math_q_third_polynomial(t) * reciprocal, z).x;
    result = math_is_finite(x) ? result * math_rsqrt(2 * MATH_PI * root) : MATH_NAN;
  }
  return result;
}
