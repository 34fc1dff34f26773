// Minimax polynomials. tools/fit_polynomials.py writes this file, and has their intervals.

// ndtr(-x) = exp2(x (P(1 / (x + 5)) - x log2(e) / 2) - 1)
precise float math_ndtr_polynomial(float x) {
  return fma(fma(fma(fma(fma(fma(fma(-2.71545828e+04, x, 2.27304848e+04), x, -7.85070224e+03),
      x, 1.67699986e+03), x, -2.66792776e+02), x, 2.24929358e+01), x, -5.87183806e+00), x, -2.02625962e-02);
}
