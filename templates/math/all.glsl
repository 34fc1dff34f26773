// math_NAME for every primitive of formulas. It needs REAL, which is F32, F64, I32 or I64, and the type `Real`.
#ifndef MATH_ALL
#define MATH_ALL
#if REAL == I32 || REAL == I64
#include "math/integer.glsl"
#else
#include "math/exponential.glsl"
Real math_abs(Real x) { return abs(x); }
Real math_minimum(Real a, Real b) { return isnan(a) || a < b ? a : b; }
Real math_maximum(Real a, Real b) { return isnan(a) || a > b ? a : b; }
#endif
#endif
