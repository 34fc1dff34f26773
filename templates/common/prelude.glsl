// The extensions and floating-point rules of every kernel.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_spirv_intrinsics : require
#if HAS_INT64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#else
#extension GL_EXT_buffer_reference_uvec2 : require
#endif
#if HAS_STORAGE16
#extension GL_EXT_shader_16bit_storage : require
#endif
#if USES_BYTES
#extension GL_EXT_shader_8bit_storage : require
#endif
#if HAS_FLOAT16
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif

// SignedZeroInfNanPreserve: without it a driver may fold NaN * 0 to 0. GLSL can name a mode only once.
#if defined(REAL) && REAL == F64 && HAS_PRESERVE_NAN64
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 64);
#elif HAS_PRESERVE_NAN
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32);
#endif
#if HAS_FLOAT16_RTE
// RoundingModeRTE: without it a conversion to f16 may truncate.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 16);
#endif

#define CEIL_DIV(value, divisor) (((value) + (divisor) - 1) / (divisor))
