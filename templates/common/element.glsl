// The elements of a chunk, in every dtype. `Real` is the type that the kernel computes in. vktune/real.glsl is generated
// from the table of dtypes, and defines that, Real2 to Real4, REAL_SIZE, FROM_REAL and PUT_REAL.
//
// from_DTYPE(chunk, i) gives an element. put_DTYPE(chunk, i, count, value) casts as PyTorch does; it fills a chunk
// that starts as zero, and must be given all `count` elements in order.

#ifndef COMMON_ELEMENT
#define COMMON_ELEMENT

#include "common/bytes.glsl"
#include "common/convert.glsl"
#include "vktune/real.glsl"

uvec2 get_bits(uvec4 chunk, uint i, const uint size) {
  if (size == 8) return i == 0 ? chunk.xy : chunk.zw;
  return uvec2(size == 4 ? chunk[i] : chunk[i * size / 4] >> i * size % 4 * 8 & (1u << size % 4 * 8) - 1, 0);
}

void put_bits(inout uvec4 chunk, uint i, uvec2 bits, const uint size) {
  if (size == 8) chunk = i == 0 ? uvec4(bits, chunk.zw) : uvec4(chunk.xy, bits);
  if (size == 4) chunk[i] = bits.x;
  if (size < 4) chunk[i * size / 4] |= (bits.x & (1u << size % 4 * 8) - 1) << i * size % 4 * 8;
}

// One instruction converts a pair, so an even element waits for its neighbour as f32.
void put_half(inout uvec4 chunk, uint i, const uint count, float value, const uint dtype) {
  if (count == 1) {
    chunk.x = encode_pair(vec2(value, 0), dtype);
  } else {
    chunk[i / 2] = i % 2 == 0 ? floatBitsToUint(value) : encode_pair(vec2(uintBitsToFloat(chunk[i / 2]), value), dtype);
  }
}

#define from_f32(chunk, i) uintBitsToFloat(chunk[i])
#define from_f16(chunk, i) decode_pair(chunk[(i) / 2], F16)[(i) % 2]
#define from_bf16(chunk, i) decode_pair(chunk[(i) / 2], BF16)[(i) % 2]
#define from_f64(chunk, i) packDouble2x32(get_bits(chunk, i, 8))
#define from_i64(chunk, i) int64_t(packUint2x32(get_bits(chunk, i, 8)))
#define from_i32(chunk, i) int(chunk[i])
#define from_i16(chunk, i) bitfieldExtract(int(chunk[(i) / 2]), int(i) % 2 * 16, 16)
#define from_i8(chunk, i) bitfieldExtract(int(chunk[(i) / 4]), int(i) % 4 * 8, 8)
#define from_u8(chunk, i) int(get_bits(chunk, i, 1).x)
#define from_b8(chunk, i) int(get_bits(chunk, i, 1).x != 0)

#define put_f32(chunk, i, count, value) put_bits(chunk, i, uvec2(floatBitsToUint(float(value))), 4)
#define put_f16(chunk, i, count, value) put_half(chunk, i, count, float(value), F16)
#define put_bf16(chunk, i, count, value) put_half(chunk, i, count, float(value), BF16)
#define put_f64(chunk, i, count, value) put_bits(chunk, i, unpackDouble2x32(double(value)), 8)
#define put_i64(chunk, i, count, value) put_bits(chunk, i, unpackUint2x32(uint64_t(int64_t(value))), 8)
#define put_i32(chunk, i, count, value) put_bits(chunk, i, uvec2(int(value)), 4)
#define put_i16(chunk, i, count, value) put_bits(chunk, i, uvec2(int(value)), 2)
#define put_i8(chunk, i, count, value) put_bits(chunk, i, uvec2(int(value)), 1)
#define put_u8 put_i8
#define put_b8(chunk, i, count, value) put_bits(chunk, i, uvec2((value) == 0 ? 0 : 1), 1)

#endif
