// The special functions. Only a shader whose formula calls one compiles them.

#define MATH_RSQRT_PI Float(0.5641895835477563lf)

// Bernoulli's numbers B(2), B(4) and so on.
#define MATH_BERNOULLI Float[](Float(1.0lf / 6), Float(-1.0lf / 30), Float(1.0lf / 42), Float(-1.0lf / 30), Float(5.0lf / 66), \
    Float(-691.0lf / 2730), Float(7.0lf / 6), Float(-3617.0lf / 510), Float(43867.0lf / 798), Float(-174611.0lf / 330))

#if REAL == F64
#define MATH_BY_TYPE(for_float, for_double) for_double
#else
#define MATH_BY_TYPE(for_float, for_double) for_float
#endif
#include "math/special/stable.glsl"

// The others cancel or magnify roundings, so they work in double wherever the device has it, also for a float.
#if MATH_HAS_DOUBLES
#undef MATH_BY_TYPE
#define MATH_BY_TYPE(for_float, for_double) for_double
#endif
#if MATH_HAS_DOUBLES && REAL == F32
#define MATH_HAS_SPARE_BITS 1
#endif
#include "math/special/polynomials.glsl"
#include "math/special/inner.glsl"
#include "math/special/bessel.glsl"
#include "math/special/incomplete_gamma.glsl"
#include "math/special/incomplete_beta.glsl"
#include "math/special/orthogonal.glsl"
#include "math/special/zeta.glsl"
#undef MATH_BY_TYPE
