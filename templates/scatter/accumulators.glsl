// Accumulators of WORDS integers, which start as zeros. Integer atomics commute, so the order of the threads is of no
// account. The shader defines WORD(plane, cell), in shared memory or in a buffer.
//
// A sum of floats is in fixed point, with a scale of its own for each cell. `measure` first finds the largest exponent
// among the cell's values. `accumulate` then rounds each to 30 bits at that exponent, six more than an f32 sum would
// keep, and the additions are exact. Those fit the low word, so the high one is touched only when that overflows.

const int kLow = 0, kHigh = 1, kPeak = 2, kCount = WORDS - 1;
const uint kSign = 0x80000000u, kNotFinite = 255;

#if SCALES || REAL == I64
// The low word is signed, so that small sums of either sign never carry.
void add_wide(Index cell, int low, int high) {
  const int before = int(atomicAdd(WORD(kLow, cell), uint(low))), after = before + low;
  if (((before ^ after) & (low ^ after)) < 0) high += low < 0 ? -1 : 1;
  if (high != 0) atomicAdd(WORD(kHigh, cell), uint(high));
}
#endif

// A word only rises, so most values need no atomic.
void raise(const int plane, Index cell, uint word) {
  if (WORD(plane, cell) < word) atomicMax(WORD(plane, cell), word);
}

#if SCALES
uint exponent_of(uint bits) { return max(bits >> 23 & 255, 1); }
float power_of_two(int exponent) { return intBitsToFloat(exponent + 127 << 23); }

void measure(Index cell, float value) { raise(kPeak, cell, exponent_of(floatBitsToUint(value))); }

void add_value(Index cell, float value) {
  const uint bits = floatBitsToUint(value), exponent = exponent_of(bits), peak = WORD(kPeak, cell), fraction = bits & 0x7fffffu;
  if (peak == kNotFinite) {
    // The low word has a bit for each infinity, and a NaN sets both.
    if (exponent == kNotFinite) atomicOr(WORD(kLow, cell), fraction != 0 ? 3u : 1u + (bits >> 31));
    return;
  }
  const uint significand = fraction | ((bits & 0x7f800000u) != 0 ? 0x800000u : 0);
  const int magnitude = int((significand << 7 >> min(peak - exponent, 31)) + 1 >> 1);
  if (magnitude != 0) add_wide(cell, bits >= kSign ? -magnitude : magnitude, 0);
}

Total value_of(Index cell) {
  const uint low = WORD(kLow, cell), peak = WORD(kPeak, cell);
  const int scale = int(peak) - 127 - 29;  // in two steps, as it may be out of an f32's range
  precise const float sum = (float(int(WORD(kHigh, cell))) * 4294967296.0 + float(int(low))) * power_of_two(scale >> 1) * power_of_two(scale - (scale >> 1));
  const float special = uintBitsToFloat(low == 1 ? 0x7f800000u : low == 2 ? 0xff800000u : 0x7fc00000u);
  return Total(peak == kNotFinite ? special : sum, min(peak, 1));
}

#elif REAL == I64
void add_value(Index cell, int64_t value) { add_wide(cell, int(value), int(value - int(value) >> 32)); }

Total value_of(Index cell) {
  const int64_t sum = (int64_t(int(WORD(kHigh, cell))) << 32) + int(WORD(kLow, cell));
  return Total(sum, uint(sum != 0));
}

#elif KIND == SUM || KIND == MEAN
void add_value(Index cell, int value) { atomicAdd(WORD(kLow, cell), uint(value)); }

Total value_of(Index cell) {
  const uint sum = WORD(kLow, cell);
  return Total(int(sum), min(sum, 1));
}

#else
// An extreme is kept as a key that is largest for the winner.
const uint kFlip = KIND == MINIMUM ? ~0u : 0u;
#if REAL == F32
uint key_of(float value) {
  const uint bits = floatBitsToUint(value);
  return (bits & ~kSign) > 0x7f800000u ? ~0u : (bits >= kSign ? ~bits : bits | kSign) ^ kFlip;
}
float from_key(uint key) { return uintBitsToFloat((key ^ kFlip) >= kSign ? key ^ kFlip ^ kSign : ~(key ^ kFlip)); }
#else
uint key_of(int value) { return uint(value) ^ kSign ^ kFlip; }
int from_key(uint key) { return int(key ^ kSign ^ kFlip); }
#endif

void add_value(Index cell, Real value) { raise(kLow, cell, key_of(value)); }

Total value_of(Index cell) {
  const uint key = WORD(kLow, cell);
  return Total(key == 0 ? identity() : from_key(key), min(key, 1));
}
#endif

void accumulate(Index cell, Real value) {
  add_value(cell, value);
  if (COUNTS == 1) atomicAdd(WORD(kCount, cell), 1);
}

Total total_of(Index cell) {
  Total total = value_of(cell);
  if (COUNTS == 1) total.count = WORD(kCount, cell);
  return total;
}
