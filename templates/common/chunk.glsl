// Chunks of f32, f16 or bf16, for kernels that compute in f32.

#include "common/bytes.glsl"
#include "vktune/sizes.glsl"

uint load_bits(Address at, uint index, const uint dtype) { return load_piece(at, index, BYTES_OF_F32_OR_HALF(dtype)); }
void store_bits(Address at, uint index, uint bits, const uint dtype) { store_piece(at, index, bits, BYTES_OF_F32_OR_HALF(dtype)); }
void store_chunk(Address at, uvec4 chunk, const uint bytes) { store_bytes(at, chunk, bytes, bytes); }

uvec4 load_chunk(Address at, const uint count, const uint dtype, const uint alignment) {
  return load_bytes(at, count * BYTES_OF_F32_OR_HALF(dtype), alignment);
}

// Zeroes all but the first `valid` elements.
uvec4 mask_chunk(uvec4 chunk, int valid, const uint dtype) {
  const ivec4 halves = min(valid, 8) * int(BYTES_OF_F32_OR_HALF(dtype) / 2) - ivec4(0, 2, 4, 6);
  return chunk & mix(mix(uvec4(0), uvec4(0xffffu), greaterThan(halves, ivec4(0))), uvec4(~0u), greaterThan(halves, ivec4(1)));
}

#include "common/convert.glsl"

float chunk_element(uvec4 chunk, uint index, const uint dtype) {
  return dtype == F32 ? uintBitsToFloat(chunk[index]) : decode_pair(chunk[index / 2], dtype)[index % 2];
}

uvec4 make_chunk(vec4 low, vec4 high, const uint dtype) {
  if (dtype == F32) return floatBitsToUint(low);
  return uvec4(encode_pair(low.xy, dtype), encode_pair(low.zw, dtype), encode_pair(high.xy, dtype),
               encode_pair(high.zw, dtype));
}

float load_element(Address at, uint index, const uint dtype) {
  return chunk_element(uvec4(load_bits(at, index, dtype)), 0, dtype);
}
