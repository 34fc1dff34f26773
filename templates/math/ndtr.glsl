// The normal distribution function of a float. GELU is x times it, in formulas and as a product's activation alike.

#ifndef MATH_NDTR
#define MATH_NDTR

#include "math/ndtr_polynomial.glsl"

// The built-in exp2 suffices, as its error grows no faster with |x| than a rounding of x changes the result.
// Its argument falls without bound, so the far tail needs no test.
precise float math_ndtr(float x) {
  const float size = abs(x);
  const float tail = exp2(fma(size, fma(size, -0.7213475108146667, math_ndtr_polynomial(1 / (size + 5))), -1));
  return x < 0 ? tail : 1 - tail;
}

#endif
