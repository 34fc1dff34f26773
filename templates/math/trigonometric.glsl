// Circular functions and their inverses. GLSL's have only an absolute accuracy, and only between -pi and pi.

// The bits of 1 / (2 pi), after a word of zeros. A float needs the first few words only.
const uint MATH_BY_TYPE(kMathFloatTurns, kMathDoubleTurns)[] = {
    0x00000000u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau,
#if MATH_BY_TYPE(0, 1)
    0xf7aef158u, 0x6dc91b8eu, 0x909374b8u, 0x01924bbau, 0x82746487u, 0x3f877ac7u, 0x2c4a69cfu, 0xba208d7du,
    0x4baed121u, 0x3a671c09u, 0xad17df90u, 0x4e64758eu, 0x60d4ce7du, 0x272117e2u, 0xef7e4a0eu, 0xc7fe25ffu,
    0xf7816603u, 0xfbcbc462u, 0xd6829b47u, 0xdb4d9fb3u, 0xc9f2c26du, 0xd3d18fd9u, 0xa797fa8bu, 0x5d49eeb1u,
    0xfaf97c5eu, 0xcf41ce7du, 0xe294a4bau, 0x9afed7ecu, 0x47e35742u, 0x1580cc11u,
#endif
};

// Payne and Hanek's reduction: the significand, as an integer, times those bits of 1 / (2 pi) that decide the
// fraction of a turn. Enough words are kept for the value that is nearest to a multiple of pi / 2.
precise Float math_reduce_huge_angle(Float x, out int quadrant) {
  const int kLimbs = MATH_BY_TYPE(1, 2), kWords = MATH_BY_TYPE(3, 5);
  const uint leading_one = 1u << MATH_EXPONENT_SHIFT;
  const uint high_limb = (math_high_word(x) & (leading_one - 1)) | leading_one;
  const uint limbs[] = {MATH_BY_TYPE(high_limb, unpackDouble2x32(x).x), high_limb};
  const uint first_bit = (math_high_word(x) >> MATH_EXPONENT_SHIFT) - MATH_BIAS - MATH_FRACTION_BITS + 32;

  uint window[kLimbs + kWords - 1];
  uint word = MATH_BY_TYPE(kMathFloatTurns, kMathDoubleTurns)[first_bit / 32];
  [[unroll]] for (int i = 0; i < window.length(); ++i) {
    const uint next = MATH_BY_TYPE(kMathFloatTurns, kMathDoubleTurns)[first_bit / 32 + i + 1];
    window[i] = word << (first_bit % 32) | next >> 1 >> (31 - first_bit % 32);
    word = next;
  }

  uint turn[kWords];  // the most significant word first
  [[unroll]] for (int limb = 0; limb < kLimbs; ++limb) {
    uint carry = 0;
    [[unroll]] for (int i = kWords - 1; i >= 0; --i) {
      uint high, low, first_carry, second_carry;
      umulExtended(limbs[limb], window[limb + i], high, low);
      turn[i] = uaddCarry(uaddCarry(low, carry, first_carry), limb == 0 ? 0 : turn[i], second_carry);
      carry = high + first_carry + second_carry;
    }
  }

  quadrant = int((turn[0] + (1u << 29)) >> 30);
  // Half words convert exactly, so that leading bits cancel before anything is rounded.
  Float rest = int(turn[0] << 2) >> 18;
  [[unroll]] for (int i = 1; i < 2 * kWords; ++i) {
    rest = fma(rest, 65536, Float(i % 2 == 0 ? turn[i / 2] >> 16 : turn[i / 2] & 0xffffu));
  }
  return rest * (MATH_PI * MATH_TWO_TO(1 - 32 * kWords));
}

// The r in |x| = quadrant pi / 2 + r, with |r| <= pi / 4.
precise Float math_reduce_angle(Float x, out int quadrant) {
  Float r = abs(x);
  if (r >= MATH_BY_TYPE(6400, 1600000) && r < MATH_INFINITY) {
    r = math_reduce_huge_angle(r, quadrant);
  } else {
    // pi / 2 in pieces, whose products with a multiple this small are exact. Infinity becomes NaN.
    const Float sum = fma(r, 2 / MATH_PI, MATH_ROUNDER);
    quadrant = math_rounded_integer(sum);
    const Float multiple = MATH_ROUNDER - sum;
    r = fma(multiple, MATH_BY_TYPE(1.57080078125, 1.5707963267341256lf), r);
    r = fma(multiple, MATH_BY_TYPE(-4.453584551811218e-6, 6.077100506303966e-11lf), r);
    r = fma(multiple, MATH_BY_TYPE(-8.706138032721356e-10, 2.0222662487111665e-21lf), r);
    r = fma(multiple, MATH_BY_TYPE(6.223371969669989e-14, 8.4784276603689e-32lf), r);
  }
  return r;
}

// The sine and the cosine of quadrant pi / 2 + r.
precise Float2 math_sin_cos(Float r, int quadrant) {
  const Float square = r * r;
  const Float sine = fma(r * square, math_sin_polynomial(square), r);
  const Float cosine = fma(square, math_cos_polynomial(square), 1);
  const Float2 both = (quadrant & 1) == 0 ? Float2(sine, cosine) : Float2(cosine, -sine);
  return (quadrant & 2) == 0 ? both : -both;
}

// The sine and the cosine of |x|.
Float2 math_sin_cos(Float x) {
  int quadrant;
  const Float r = math_reduce_angle(x, quadrant);
  return math_sin_cos(r, quadrant);
}

// The sine and the cosine of pi x, both with an arbitrary but common sign.
precise Float2 math_sin_cos_pi(Float x) {
  const Float fraction = x - math_round(x);
  const Float sum = fma(fraction, 2, MATH_ROUNDER);
  return math_sin_cos(MATH_PI * fma(sum - MATH_ROUNDER, -0.5, fraction), math_rounded_integer(sum));
}

Float math_sin(Float x) { return math_times_sign(math_sin_cos(x).x, x); }
Float math_cos(Float x) { return math_sin_cos(x).y; }

Float math_tan(Float x) {
  const Float2 both = math_sin_cos(x);
  return math_times_sign(math_quick_div(both.x, both.y), x);
}

// n pi / 2 - angle, for an n of 1 or 2.
precise Float math_right_angles_minus(int n, Float angle) {
  return n * (MATH_PI / 2) - (angle - n * MATH_BY_TYPE(-4.371138828673793e-8, 6.123233995736766e-17lf));
}

// asin |x| up to 1/2, and acos |x| above it.
precise Float math_small_arc(Float x) {
  const bool is_small = abs(x) <= 0.5;
  const Float square = is_small ? x * x : fma(abs(x), -0.5, 0.5);
  const Float root = math_moderate_sqrt(square), limit = square == 0 ? 0 : MATH_NAN;
  const Float sine = is_small ? abs(x) : square > 0 ? root : limit;
  return fma(sine * square, math_asin_polynomial(square), sine) * (is_small ? 1 : 2);
}

Float math_asin(Float x) {
  const Float arc = math_small_arc(x);
  return math_copysign(abs(x) <= 0.5 ? arc : math_right_angles_minus(1, arc), x);
}

Float math_acos(Float x) {
  const Float arc = math_small_arc(x);
  return x > 0.5 ? arc : math_right_angles_minus(x < -0.5 ? 2 : 1, x < -0.5 ? arc : math_copysign(arc, x));
}

// For a ratio from 0 to 1: its arc tangent, or that of its reciprocal.
precise Float math_first_quadrant_atan(Float ratio, bool is_reciprocal) {
  const Float square = ratio * ratio;
  const Float angle = fma(ratio * square, math_atan_polynomial(square), ratio);
  return is_reciprocal ? math_right_angles_minus(1, angle) : angle;
}

Float math_atan(Float x) {
  const Float reciprocal = math_quick_reciprocal(math_at_most(abs(x), MATH_TWO_TO(64)));
  return math_copysign(math_first_quadrant_atan(abs(x) > 1 ? reciprocal : abs(x), abs(x) > 1), x);
}

Float math_atan2(Float y, Float x) {
  math_magnify(y, x);
  const bool is_steep = abs(y) > abs(x);
  Float ratio = math_div(abs(is_steep ? x : y), abs(is_steep ? y : x));
  if (abs(x) == abs(y)) ratio = Float(!math_is_zero(x));  // zeros and infinities have an angle too
  const Float angle = math_first_quadrant_atan(ratio, is_steep);
  return math_copysign(math_is_negative(x) ? math_right_angles_minus(2, angle) : angle, y);
}
