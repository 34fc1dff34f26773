// An f32 as a sum of TERMS bf16 terms, the largest first. Three hold all of its 24 bits.
//
// Both operands are scaled up first, so that no term of the smallest f32 underflows. An infinity, or a value too large
// for that scale, makes its sums NaN or infinite, and those are computed again without terms.

const float kTermScale = 8388608;

// Rounds four values to bf16, and leaves what remains of them. A NaN remains, and so reaches the last term.
uvec2 take_term(inout vec4 rest, const uint term) {
  if (TERMS < 3 && term == TERMS - 1) return uvec2(encode_pair(rest.xy, BF16), encode_pair(rest.zw, BF16));
#if ROUNDS_TO_BF16 && HAS_BFLOAT16_MATRIX
  const uvec2 pairs = uvec2(bits_of(Half2(rest.xy)), bits_of(Half2(rest.zw)));
  rest -= vec4(decode_pair(pairs.x, BF16), decode_pair(pairs.y, BF16));
  return pairs;
#else
  const uvec4 bits = floatBitsToUint(rest) + (term < 2 ? 0x8000u : 0u) & 0xffff0000u;
  rest -= uintBitsToFloat(bits);
  return bits.xz >> 16 | bits.yw;
#endif
}
