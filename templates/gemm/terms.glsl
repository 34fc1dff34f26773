// An f32 as a sum of bf16 terms, the largest first. Three hold all of its 24 bits.
//
// Both operands are scaled up first, so that no term of the smallest f32 underflows. An infinity, or a value too large
// for that scale, makes its sums NaN or infinite, and those are computed again without terms.

const float kTermScale = 8388608;

// Rounds four values to bf16, and leaves what remains of them.
uvec2 take_term(inout vec4 rest) {
  const uvec2 bits = uvec2(encode_pair(rest.xy, BF16), encode_pair(rest.zw, BF16));
  rest -= vec4(decode_pair(bits.x, BF16), decode_pair(bits.y, BF16));
  return bits;
}
