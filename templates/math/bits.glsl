// Signs, rounding, exponents, and exact products. There a Float2 is a value and its rounding error.

bool math_is_negative(Float x) { return math_high_word(x) >= MATH_SIGN_BIT; }
bool math_is_finite(Float x) { return abs(x) < MATH_INFINITY; }

// Never select between its result and one of its arguments: for AVX-512, LLVM 19 may then mix up the operands.
Float math_copysign(Float magnitude, Float source) {
  const uint word = (math_high_word(magnitude) & ~MATH_SIGN_BIT) | (math_high_word(source) & MATH_SIGN_BIT);
  return math_with_high_word(magnitude, word);
}

// Negates x if the source's sign is set.
Float math_times_sign(Float x, Float source) {
  return math_with_high_word(x, math_high_word(x) ^ (math_high_word(source) & MATH_SIGN_BIT));
}

// Unlike GLSL's min and clamp, these keep a NaN in x.
Float math_at_most(Float x, Float limit) { return x > limit ? limit : x; }
Float math_within(Float x, Float limit) {
  const Float signed_limit = math_times_sign(limit, x);
  return abs(x) > limit ? signed_limit : x;
}

#if MATH_BY_TYPE(1, 0)
// Vulkan does not promise a zero's sign from the built-ins.
Float math_round(Float x) { return math_copysign(roundEven(x), x); }
Float math_floor(Float x) { return math_copysign(floor(x), x); }
#else
// By addition, as lavapipe's built-ins are wrong for doubles.
precise Float math_round(Float x) {
  const Float all_whole = MATH_TWO_TO(MATH_FRACTION_BITS);
  return math_copysign(abs(x) < all_whole ? (abs(x) + all_whole) - all_whole : abs(x), x);
}

precise Float math_floor(Float x) {
  const Float nearest = math_round(x);
  return nearest - Float(nearest > x);
}
#endif

Float math_ceil(Float x) { return math_copysign(math_floor(-x), x); }
Float math_trunc(Float x) { return math_copysign(math_floor(abs(x)), x); }
bool math_is_whole(Float x) { return math_round(x) == x; }

bool math_is_subnormal(Float x) { return abs(x) < MATH_TWO_TO(1 - MATH_BIAS); }

// |x| 2^(MATH_BIAS - 1) for a subnormal x, which never meets the arithmetic that might flush it.
precise Float math_lift_subnormal(Float x) {
  return math_with_high_word(x, math_high_word(x) & ~MATH_SIGN_BIT | math_high_word(Float(1))) - 1;
}

// Mesa turns a plain test of the bits into x == 0, which a subnormal then passes.
bool math_is_zero(Float x) { return all(bvec2(math_is_subnormal(x), math_lift_subnormal(x) == 0)); }
bool math_is_below_zero(Float x) { return all(bvec2(math_is_negative(x), !math_is_zero(x))); }

// The m in |x| = m 2^exponent, with `lowest` <= m < 2 `lowest`. Zero gets the least exponent, and infinity the greatest.
precise Float math_significand(Float x, Float lowest, out int exponent) {
  const bool is_subnormal = math_is_subnormal(x);
  const Float normal = mix(abs(x), math_lift_subnormal(x), is_subnormal);
  const int shift = int(math_high_word(normal) - math_high_word(lowest)) >> MATH_EXPONENT_SHIFT;
  exponent = shift - (is_subnormal ? MATH_BIAS - 1 : 0);
  return math_with_high_word(normal, math_high_word(normal) - uint(shift << MATH_EXPONENT_SHIFT));
}

precise Float math_magnified(Float x) {
  const Float of_subnormal = math_copysign(math_lift_subnormal(x) * MATH_TWO_TO(65 - MATH_BIAS), x);
  return mix(x * MATH_TWO_TO(64), of_subnormal, math_is_subnormal(x));
}

// For what depends only on the ratio: if b is so small that its last bits are subnormal, multiplies both by 2^64.
// Beside a huge a, which would overflow, those bits do not count.
void math_magnify(inout Float a, inout Float b) {
  if (all(bvec2(abs(b) < MATH_TWO_TO(MATH_FRACTION_BITS + 1 - MATH_BIAS), abs(a) < MATH_TWO_TO(60)))) {
    a = math_magnified(a);
    b = math_magnified(b);
  }
}

// x 2^n, for |n| up to 2 (MATH_BIAS - 1). Unlike GLSL's ldexp, it overflows and underflows as a product does.
precise Float math_scale(Float x, int n) { return x * MATH_TWO_TO(n >> 1) * MATH_TWO_TO(n - (n >> 1)); }

// c - a b, for an `a` of half the bits, and a product near c. Both products are exact, so fma need not be fused.
precise Float math_short_residual(Float c, Float a, Float b) {
  const Float high = math_high_half(b);
  return fma(-a, b - high, fma(-a, high, c));
}

// c - a b, for a product near c.
precise Float math_residual(Float c, Float a, Float b) {
  const Float high = math_high_half(a);
  return math_short_residual(math_short_residual(c, high, b), a - high, b);
}

precise Float2 math_exact_product(Float a, Float b) {
  const Float product = a * b;
  return Float2(product, -math_residual(product, a, b));
}
