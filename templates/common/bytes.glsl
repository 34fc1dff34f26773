// A chunk is up to 16 bytes of consecutive elements, held as raw bits in a uvec4.
// Every `const` parameter is a compile-time constant, so each call folds to a few instructions.
//
// A chunk whose first element is valid may always be loaded whole: the runtime leaves room after every buffer.
// So edges need no scalar code, only a clamped address and, where the rest would count, a mask.

#ifndef COMMON_BYTES
#define COMMON_BYTES

#include "common/address.glsl"

// A piece has 1, 2 or 4 bytes.
uint load_piece(Address at, uint index, const uint size) {
#if USES_BYTES
  if (size == 1) return uint(Load1(at).at[index]);
#endif
#if HAS_STORAGE16
  if (size == 2) return uint(Load2(at).at[index]);
#endif
  return Load4(at).at[index];
}

void store_piece(Address at, uint index, uint bits, const uint size) {
#if USES_BYTES
  if (size == 1) Store1(at).at[index] = uint8_t(bits);
#endif
#if HAS_STORAGE16
  if (size == 2) Store2(at).at[index] = uint16_t(bits);
#endif
  if (size == 4) Store4(at).at[index] = bits;
}

// The widest piece that the alignment allows. Bytes need no 16-bit storage.
uint piece_size(const uint bytes, const uint alignment) {
  const uint widest = min(bytes, alignment);
  return widest == 2 && HAS_STORAGE16 == 0 ? 1 : widest;
}

uvec4 load_bytes(Address at, const uint bytes, const uint alignment) {
  const uint piece = piece_size(bytes, alignment);
  if (piece == 16) return Load16(at).at[0];
  if (piece == 8) return uvec4(Load8(at).at[0], bytes == 16 ? Load8(at).at[1] : uvec2(0));
  uvec4 chunk = uvec4(0);
  [[unroll]] for (uint i = 0; i < bytes / piece; ++i) chunk[i * piece / 4] |= load_piece(at, i, piece) << i * piece % 4 * 8;
  return chunk;
}

void store_bytes(Address at, uvec4 chunk, const uint bytes, const uint alignment) {
  const uint piece = piece_size(bytes, alignment);
  if (piece == 16) Store16(at).at[0] = chunk;
  if (piece == 8) Store8(at).at[0] = chunk.xy;
  if (piece == 8 && bytes == 16) Store8(at).at[1] = chunk.zw;
  if (piece > 4) return;
  [[unroll]] for (uint i = 0; i < bytes / piece; ++i) store_piece(at, i, chunk[i * piece / 4] >> i * piece % 4 * 8, piece);
}

#endif
