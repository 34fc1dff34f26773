// Between f32 and pairs of 16-bit floats, rounding to nearest even.

#ifndef COMMON_CONVERT
#define COMMON_CONVERT

// The result is the high half. Where that is odd, a 1 in the low half tips a tie upwards.
uint encode_bf16(float value) {
  const uint bits = floatBitsToUint(value);
  return mix((bits | bits >> 16 & 1u) + 0x7fffu, bits & 0x80000000u | 0x7fc00000u, bits + bits > 0xff000000u);
}

#if HAS_FLOAT16_RTE
uint encode_f16_pair(vec2 pair) { return packFloat2x16(f16vec2(pair)); }
#else
// packHalf2x16 leaves the rounding to the driver.
uint encode_f16(float value) {
  const uint sign_bit = floatBitsToUint(value) >> 16 & 0x8000u;
  const uint magnitude = floatBitsToUint(value) & 0x7fffffffu;
  if (magnitude > 0x7f800000u) return sign_bit | 0x7e00u;
  if (magnitude >= 0x477ff000u) return sign_bit | 0x7c00u;                              // 65520 and up
  if (magnitude < 0x38800000u) return sign_bit | uint(roundEven(abs(value) * 16777216));  // subnormal
  return sign_bit | (magnitude - 0x38000000u + 0xfffu + (magnitude >> 13 & 1u)) >> 13;
}
uint encode_f16_pair(vec2 pair) { return encode_f16(pair.x) | encode_f16(pair.y) << 16; }
#endif

// In arithmetic, as a driver may drop a conversion and its inverse.
float round_to_f16(float value) {
  const uint bits = floatBitsToUint(value);
  const float shift = uintBitsToFloat(clamp(bits & 0x7f800000u, 0x38800000u, 0x47800000u) + 0x06800000u);
  precise float magnitude = abs(value) + shift - shift;
  return uintBitsToFloat((magnitude > 65504 ? 0x7f800000u : floatBitsToUint(magnitude)) | bits & 0x80000000u);
}

uint encode_pair(vec2 pair, const uint dtype) {
  return dtype == F16 ? encode_f16_pair(pair) : encode_bf16(pair.x) >> 16 | encode_bf16(pair.y) & 0xffff0000u;
}

vec2 decode_pair(uint bits, const uint dtype) {
  return dtype == F16 ? unpackHalf2x16(bits) : uintBitsToFloat(uvec2(bits << 16, bits & 0xffff0000u));
}

#endif
