// Division, roots, exponentials, logarithms and powers: for float, and for double where a shader computes in it.
//
// The library is written once, for the type `Float`, and included for each type. MATH_BY_TYPE says which.
// It relies on correctly rounded sums and products, and on no other accuracy than Vulkan promises for floats.
// Functions are `precise`, as a driver would otherwise simplify away the terms that hold rounding errors.
// An fma may be fused or not. Any instruction may take a subnormal for zero while the next does not, so zeros and signs
// are told from the bits.

#ifndef MATH_EXPONENTIAL
#define MATH_EXPONENTIAL

#if REAL == F64 || USES_SPECIAL_FUNCTIONS && HAS_FLOAT64
#define MATH_HAS_DOUBLES 1
#endif

#include "math/formats.glsl"
#include "math/polynomials.glsl"

#define MATH_BY_TYPE(for_float, for_double) for_float
#include "math/bits.glsl"
#include "math/division.glsl"
#include "math/exp_log.glsl"
#include "math/power.glsl"
#undef MATH_BY_TYPE

#if MATH_HAS_DOUBLES
#define MATH_BY_TYPE(for_float, for_double) for_double
#include "math/bits.glsl"
#include "math/division.glsl"
#include "math/exp_log.glsl"
#include "math/power.glsl"
#undef MATH_BY_TYPE
#endif

#endif
