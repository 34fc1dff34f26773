// math_NAME for every primitive of formulas. It needs REAL, which is F32, F64, I32 or I64, and the type `Real`.

#ifndef MATH_ALL
#define MATH_ALL

#if REAL == I32 || REAL == I64
#include "math/integer.glsl"
#else
#include "math/exponential.glsl"

#define MATH_BY_TYPE(for_float, for_double) for_float
#include "math/remainder.glsl"
#include "math/trigonometric.glsl"
#include "math/hyperbolic.glsl"
#include "math/special.glsl"
#undef MATH_BY_TYPE

#if REAL == F64
#define MATH_BY_TYPE(for_float, for_double) for_double
#include "math/remainder.glsl"
#include "math/trigonometric.glsl"
#include "math/hyperbolic.glsl"
#include "math/special.glsl"
#undef MATH_BY_TYPE
#endif

#endif
#endif
