// A chunk is up to 16 bytes of consecutive elements, held as raw bits in a uvec4.
// Every `const` parameter is a compile-time constant, so each call folds to a few instructions.
//
// A chunk whose first element is valid may always be loaded whole: the runtime leaves room after every buffer.
// So edges need no scalar code, only a clamped address and, where the rest would count, a mask.

#include "common/address.glsl"

#define BYTES_OF(dtype) ((dtype) == F32 ? 4 : 2)

uint load_bits(Address at, uint index, const uint dtype) {
#if HAS_STORAGE16
  if (dtype != F32) return uint(Load2(at).at[index]);
#endif
  return Load4(at).at[index];
}

void store_bits(Address at, uint index, uint bits, const uint dtype) {
#if HAS_STORAGE16
  if (dtype != F32) Store2(at).at[index] = uint16_t(bits);
#endif
  if (dtype == F32) Store4(at).at[index] = bits;
}

// Loads `count` elements in the widest pieces that the alignment allows.
uvec4 load_chunk(Address at, const uint count, const uint dtype, const uint alignment) {
  const uint bytes = count * BYTES_OF(dtype);
  const uint piece = min(bytes, alignment);
  if (piece == 16) return Load16(at).at[0];
  if (piece == 8) return uvec4(Load8(at).at[0], bytes == 16 ? Load8(at).at[1] : uvec2(0));
  uvec4 chunk = uvec4(0);
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    if (4 * i >= bytes) continue;
    chunk[i] = piece == 4 ? Load4(at).at[i] : load_bits(at, 2 * i, dtype);
    if (piece == 2 && bytes > 2) chunk[i] |= load_bits(at, 2 * i + 1, dtype) << 16;
  }
  return chunk;
}

// Zeroes all but the first `valid` elements.
uvec4 mask_chunk(uvec4 chunk, int valid, const uint dtype) {
  const ivec4 halves = min(valid, 8) * int(BYTES_OF(dtype) / 2) - ivec4(0, 2, 4, 6);
  return chunk & mix(mix(uvec4(0), uvec4(0xffffu), greaterThan(halves, ivec4(0))), uvec4(~0u), greaterThan(halves, ivec4(1)));
}

// Stores the first `bytes` of a chunk, which `at` must be aligned to.
void store_chunk(Address at, uvec4 chunk, const uint bytes) {
  if (bytes == 16) Store16(at).at[0] = chunk;
  if (bytes == 8) Store8(at).at[0] = chunk.xy;
  if (bytes <= 4) store_bits(at, 0, chunk.x, bytes == 4 ? F32 : F16);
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
