// All that tells float from double. A double is handled as two words, so that it needs no 64-bit integers.

#define Float MATH_BY_TYPE(float, double)
#define Float2 MATH_BY_TYPE(vec2, dvec2)

#define MATH_FRACTION_BITS MATH_BY_TYPE(23, 52)
#define MATH_BIAS MATH_BY_TYPE(127, 1023)
#define MATH_EXPONENT_SHIFT MATH_BY_TYPE(23, 20)  // within the high word
#define MATH_SIGN_BIT 0x80000000u

// For a normal result. One step below gives 0, and one above gives infinity.
#define MATH_TWO_TO(n) math_with_high_word(Float(0), uint((n) + MATH_BIAS) << MATH_EXPONENT_SHIFT)
#define MATH_INFINITY MATH_TWO_TO(MATH_BIAS + 1)
#define MATH_NAN math_with_high_word(Float(0), 0x7ff80000u)

// Adding it rounds to an integer, which is then in the low word. GPUs convert at a fraction of that speed.
#define MATH_ROUNDER MATH_BY_TYPE(12582912.0, 6755399441055744.0lf)

#define MATH_PI Float(3.141592653589793lf)
#define MATH_LN2 Float(0.6931471805599453lf)
#define MATH_LOG2_E Float(1.4426950408889634lf)
#define MATH_SQRT2 Float(1.4142135623730951lf)

// The high part is so short that its product with any exponent is exact.
#define MATH_LN2_HIGH MATH_BY_TYPE(0.693145751953125, 0.6931471805598903lf)
#define MATH_LN2_LOW MATH_BY_TYPE(1.428606765330187e-6, 5.497923018708371e-14lf)

uint math_high_word(float x) { return floatBitsToUint(x); }
float math_with_high_word(float x, uint word) { return uintBitsToFloat(word); }

bool math_is_positive_and_finite(float x) { return floatBitsToUint(x) - 1 < 0x7f7fffffu; }

// Rounded to half of the significand's bits. The product of two such values is exact.
float math_high_half(float x) { return uintBitsToFloat(floatBitsToUint(x) + 0x800u & 0xfffff000u); }

// The integer in a sum with MATH_ROUNDER.
int math_rounded_integer(float sum) { return floatBitsToInt(sum) - 0x4b400000; }

// The next value of a larger or of a smaller magnitude.
float math_neighbour(float x, bool larger) { return intBitsToFloat(floatBitsToInt(x) + (larger ? 1 : -1)); }

// These three are good to 2.5 ulp, for a divisor or a radicand between 2^-126 and 2^126.
float math_quick_reciprocal(float x) { return 1 / x; }
float math_quick_div(float a, float b) { return a / b; }
float math_quick_rsqrt(float x) { return inversesqrt(x); }

#if MATH_HAS_DOUBLES
uint math_high_word(double x) { return unpackDouble2x32(x).y; }
double math_with_high_word(double x, uint word) { return packDouble2x32(uvec2(unpackDouble2x32(x).x, word)); }
int math_rounded_integer(double sum) { return int(unpackDouble2x32(sum).x); }

bool math_is_positive_and_finite(double x) {
  const uvec2 words = unpackDouble2x32(x);
  return all(bvec2(words != uvec2(0), words.y < 0x7ff00000u));
}

precise double math_high_half(double x) {
  const double spread = x * 134217729.0lf;
  return spread - (spread - x);
}

double math_neighbour(double x, bool larger) {
  const uvec2 words = unpackDouble2x32(x);
  const uvec2 up = words + uvec2(1, words.x == ~0u);
  const uvec2 down = words - uvec2(1, words.x == 0);
  return packDouble2x32(larger ? up : down);
}

// Vulkan promises double's division and roots only float's accuracy, so these refine a float by Newton's method.
precise double math_quick_reciprocal(double x) {
  const double guess = 1 / float(x);
  const double error = fma(-x, guess, 1);
  return fma(guess, fma(error, error, error), guess);
}

precise double math_quick_div(double a, double b) {
  const double reciprocal = math_quick_reciprocal(b);
  const double quotient = a * reciprocal;
  return fma(fma(-quotient, b, a), reciprocal, quotient);
}

precise double math_quick_rsqrt(double x) {
  const double guess = inversesqrt(float(x));
  const double error = fma(-x, guess * guess, 1);
  return fma(guess, error * fma(error, 0.375, 0.5), guess);
}
#endif
