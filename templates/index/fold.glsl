// How the values that meet in one element of a table become its result. Scatters and segments share it.

#define IS_FLOAT (REAL == F32 || REAL == F64)

const int kValues = 0, kTable = 1, kBase = 2;  // the sets of strides

Real identity() {
#if IS_FLOAT
  const Real highest = Real(uintBitsToFloat(0x7f800000u)), lowest = -highest;
#else
  const Real lowest = Real(1) << 8 * REAL_SIZE - 1, highest = ~lowest;
#endif
  return KIND == MINIMUM ? highest : KIND == MAXIMUM || KIND == FIRST_MAXIMUM ? lowest : Real(KIND == PRODUCT ? 1 : 0);
}

bool is_below(Real a, Real b) {
#if REAL == F32
  if (a == b) return floatBitsToInt(a) < floatBitsToInt(b);  // -0 is below 0
#elif REAL == F64
  if (a == b) return unpackDouble2x32(a).y > unpackDouble2x32(b).y;
#endif
  return a < b;
}

Real combine(Real a, Real b) {
  if (KIND == SUM || KIND == MEAN) return a + b;
  if (KIND == PRODUCT) return a * b;
  return a != a || (KIND == MINIMUM ? is_below(a, b) : is_below(b, a)) ? a : b;
}

Real mean_of(Real sum, Index count) {
#if IS_FLOAT
  // A GPU's quotient may be off by two bits, which one step of correction mends.
  const Real divisor = Real(count), rough = sum / divisor;
  precise const Real rest = fma(-rough, divisor, sum);
  return isinf(rest) || isnan(rest) ? rough : rough + rest / divisor;
#else
  // The sum wraps as the table's dtype does, and the quotient is rounded down.
  uvec4 stored = uvec4(0);
  PUT_TABLE(stored, 0, 1, sum);
  const Real wrapped = Real(FROM_TABLE(stored, 0)), quotient = wrapped / Real(count);
  return quotient - Real(quotient * Real(count) > wrapped ? 1 : 0);
#endif
}

// `start` is the element of the base, or else the initial value. Only the base counts towards a mean.
Real conclude(Real total, Index count, Real start) {
  const Real whole = INCLUDES_START == 1 ? combine(start, total) : total;
  return count == 0 ? start : KIND == MEAN ? mean_of(whole, max(count, 1) + HAS_BASE * INCLUDES_START) : whole;
}
