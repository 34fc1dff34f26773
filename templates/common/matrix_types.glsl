// The extensions for cooperative matrices of DTYPE, and their element type, Half. f32 is split into bf16 terms.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#if DTYPE == BF16 || DTYPE == F32 && HAS_BFLOAT16_MATRIX
#extension GL_EXT_bfloat16 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#define Half bfloat16_t
#define Half2 bf16vec2
Half2 halves_of(uint bits) { return uintBitsToBFloat16EXT(unpackUint2x16(bits)); }
uint bits_of(Half2 pair) { return packUint2x16(bfloat16BitsToUintEXT(pair)); }
#else
#define Half float16_t
#define Half2 f16vec2
Half2 halves_of(uint bits) { return unpackFloat2x16(bits); }
uint bits_of(Half2 pair) { return packFloat2x16(pair); }
#endif
