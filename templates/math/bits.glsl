// Signs, rounding, exponents, and exact sums and products. There a Float2 is a value and its rounding error.

bool math_is_negative(Float x) { return math_high_word(x) >= MATH_SIGN_BIT; }
bool math_is_finite(Float x) { return abs(x) < MATH_INFINITY; }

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
  const Float signed_limit = math_copysign(limit, x);
  return abs(x) > limit ? signed_limit : x;
}

// By addition: Vulkan does not promise a zero's sign from the built-ins, and lavapipe's are wrong for doubles.
precise Float math_round(Float x) {
  const Float all_whole = MATH_TWO_TO(MATH_FRACTION_BITS);
  const Float rounded = math_copysign((abs(x) + all_whole) - all_whole, x);
  return abs(x) < all_whole ? rounded : x;
}

precise Float math_floor(Float x) {
  const Float nearest = math_round(x);
  return nearest - Float(nearest > x);
}

Float math_ceil(Float x) { return math_copysign(math_floor(-x), x); }
Float math_trunc(Float x) { return math_copysign(math_floor(abs(x)), x); }
bool math_is_whole(Float x) { return math_round(x) == x; }

// The m in |x| = m 2^exponent, with `lowest` <= m < 2 `lowest`. For a finite x other than 0.
precise Float math_significand(Float x, Float lowest, out int exponent) {
  const bool is_subnormal = abs(x) < MATH_TWO_TO(1 - MATH_BIAS);
  const Float normal = abs(x) * MATH_TWO_TO(is_subnormal ? 64 : 0);
  const int shift = int(math_high_word(normal) - math_high_word(lowest)) >> MATH_EXPONENT_SHIFT;
  exponent = shift - (is_subnormal ? 64 : 0);
  return math_with_high_word(normal, math_high_word(normal) - uint(shift << MATH_EXPONENT_SHIFT));
}

// x 2^n, for |n| up to 2 (MATH_BIAS - 1). Unlike GLSL's ldexp, it overflows and underflows as a product does.
precise Float math_scale(Float x, int n) { return x * MATH_TWO_TO(n >> 1) * MATH_TWO_TO(n - (n >> 1)); }

// For |large| >= |small|, or large = 0.
precise Float2 math_exact_sum(Float large, Float small) {
  const Float sum = large + small;
  return Float2(sum, (large - sum) + small);
}

// Vulkan lets fma round its product. A kernel defines FUSED_FMA as 1 for a device where it does not.
#if FUSED_FMA
precise Float2 math_exact_product(Float a, Float b) {
  const Float product = a * b;
  return Float2(product, fma(a, b, -product));
}

// c - a b, for a product near c.
precise Float math_residual(Float c, Float a, Float b) { return fma(-a, b, c); }
#else
// Dekker's product, from halves of the significands.
precise Float2 math_exact_product(Float a, Float b) {
  const Float2 spread = Float2(a, b) * MATH_BY_TYPE(4097.0, 134217729.0lf);
  const Float2 high = spread - (spread - Float2(a, b));
  const Float2 low = Float2(a, b) - high;
  const Float product = a * b;
  return Float2(product, high.x * high.y - product + high.x * low.y + low.x * high.y + low.x * low.y);
}

precise Float math_residual(Float c, Float a, Float b) {
  const Float2 product = math_exact_product(a, b);
  return (c - product.x) - product.y;
}
#endif

precise Float2 math_long_product(Float2 a, Float2 b) {
  const Float2 product = math_exact_product(a.x, b.x);
  return Float2(product.x, fma(a.x, b.y, fma(a.y, b.x, product.y)));
}
