// math_NAME for every primitive of formulas. It needs REAL, which is F32, F64, I32 or I64, and the type `Real`.

#ifndef MATH_ALL
#define MATH_ALL

#if REAL == I32 || REAL == I64
#include "math/integer.glsl"
#else
#include "math/exponential.glsl"
#include "math/ndtr.glsl"

#define MATH_BY_TYPE(for_float, for_double) for_float
#include "math/remainder.glsl"
#include "math/trigonometric.glsl"
#include "math/hyperbolic.glsl"
#include "math/erf_gamma.glsl"
#undef MATH_BY_TYPE

#if MATH_HAS_DOUBLES
#define MATH_BY_TYPE(for_float, for_double) for_double
#include "math/remainder.glsl"
#include "math/trigonometric.glsl"
#include "math/hyperbolic.glsl"
#include "math/erf_gamma.glsl"
#undef MATH_BY_TYPE
#endif

#if USES_SPECIAL_FUNCTIONS
#include "math/special/all.glsl"
#endif

#endif
#endif
