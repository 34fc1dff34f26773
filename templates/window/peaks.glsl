// PyTorch's order of maxima: the last NaN, or else the first of the largest.

#if REAL == F32 || REAL == F64
bool is_nan(Real value) { return isnan(float(value)); }
#else
bool is_nan(Real value) { return false; }
#endif

bool is_above(Real one, Real other) {
#if ORDERS_ZEROS
  return any(bvec2(one > other, all(bvec2(one == other, floatBitsToUint(float(one)) >> 31 < floatBitsToUint(float(other)) >> 31))));
#else
  return one > other;
#endif
}

// Whether a value takes the place of a peak that came before it.
bool overtakes(Real value, Real peak) { return any(bvec2(is_above(value, peak), is_nan(value))); }

// The same in any order.
bool outranks(Real value, Index place, Real peak, Index best) {
  const bool as_later = overtakes(value, peak), as_earlier = !overtakes(peak, value);
  return place > best ? as_later : as_earlier;
}
