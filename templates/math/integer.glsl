// The primitives for `Real` as int or int64_t. All are defined for every argument, and overflow wraps.

#if REAL == I64
#define MathUnsigned uint64_t
#define MATH_BITS 64
#else
#define MathUnsigned uint
#define MATH_BITS 32
#endif

Real math_floor(Real x) { return x; }
Real math_ceil(Real x) { return x; }
Real math_trunc(Real x) { return x; }
Real math_round(Real x) { return x; }
Real math_abs(Real x) { return x < 0 ? -x : x; }
Real math_sign(Real x) { return Real(x > 0) - Real(x < 0); }
Real math_signbit(Real x) { return Real(x < 0); }
Real math_minimum(Real a, Real b) { return min(a, b); }
Real math_maximum(Real a, Real b) { return max(a, b); }

// GPUs take several times as long over a division of 64 bits, which few values need.
MathUnsigned math_unsigned_div(MathUnsigned a, MathUnsigned b) {
#if REAL == I64
  [[dont_flatten]] if ((a | b) >> 32 != 0) return a / b;
#endif
  return uint(a) / uint(b);
}

// On magnitudes, where the most negative value over -1 cannot overflow. A division by zero gives 0.
Real math_div_trunc(Real a, Real b) {
  const Real quotient = Real(math_unsigned_div(MathUnsigned(math_abs(a)), max(MathUnsigned(math_abs(b)), MathUnsigned(1))));
  return b == 0 ? Real(0) : (a ^ b) < 0 ? -quotient : quotient;
}

// GLSL's % is undefined for negative operands.
Real math_fmod(Real a, Real b) { return b == 0 ? Real(0) : a - math_div_trunc(a, b) * b; }

Real math_div_floor(Real a, Real b) { return math_div_trunc(a, b) - Real((a ^ b) < 0 && math_fmod(a, b) != 0); }

Real math_remainder(Real a, Real b) {
  const Real rest = math_fmod(a, b);
  return rest != 0 && (a ^ b) < 0 ? rest + b : rest;
}

// Euclid takes under 1.5 steps for each bit. The last of them need only 32.
Real math_gcd(Real a, Real b) {
  MathUnsigned large = MathUnsigned(math_abs(a)), small = MathUnsigned(math_abs(b));
#if REAL == I64
  while (small != 0 && (large | small) >> 32 != 0) {
    const MathUnsigned rest = large % small;
    large = small;
    small = rest;
  }
#endif
  uvec2 pair = uvec2(large, small);
  while (pair.y != 0) pair = uvec2(pair.y, pair.x % pair.y);
  return Real(small == 0 ? large : pair.x);
}

// A negative power is 0, except of 1 and -1.
Real math_pow(Real base, Real exponent) {
  Real result = Real(exponent >= 0 || math_abs(base) == 1);
  for (Real bits = exponent < 0 ? exponent & 1 : exponent; bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) result *= base;
    base *= base;
  }
  return result;
}

// A negative or oversized count shifts every bit out.
Real math_bitwise_left_shift(Real x, Real count) {
  return MathUnsigned(count) < MATH_BITS ? x << int(count) : Real(0);
}

Real math_bitwise_right_shift(Real x, Real count) {
  return x >> (MathUnsigned(count) < MATH_BITS ? int(count) : MATH_BITS - 1);
}
