// Which elements of the mask are marked. That is told from their bits, so subnormals count on every device.

const int kChunk = 16 / SIZE_MASK;

uvec2 magnitude_of(uvec2 bits) {
  if (MASK_DTYPE == F64) return bits & uvec2(~0u, 0x7fffffffu);
  if (MASK_DTYPE == F32) return bits & 0x7fffffffu;
  return MASK_DTYPE == F16 || MASK_DTYPE == BF16 ? bits & 0x7fffu : bits;
}

bool is_not_a_number(uvec2 magnitude) {
  if (MASK_DTYPE == F64) return (magnitude.y | min(magnitude.x, 1u)) > 0x7ff00000u;
  return magnitude.x > (MASK_DTYPE == F32 ? 0x7f800000u : MASK_DTYPE == F16 ? 0x7c00u : MASK_DTYPE == BF16 ? 0x7f80u : ~0u);
}

bool differ(uvec2 one, uvec2 other) {
  const bool is_unlike = one != other, either_counts = magnitude_of(one | other) != uvec2(0), is_nan = is_not_a_number(magnitude_of(one));
  return is_unlike && either_counts || is_nan;
}

// A bit for each element of the chunk at `first` that is marked, and before `end`.
uint marks_of_chunk(Index first, Index end) {
  uint marks = 0;
#if HAS_MASK
  const Index at = min(first, args.count - 1 & -kChunk);
  const uvec4 chunk = load_bytes(element_at(args.mask, at, SIZE_MASK), 16, ALIGN_MASK);
#if MARKS == RUN_STARTS
  uvec2 before = load_bytes(element_at(args.mask, max(at - 1, 0), SIZE_MASK), SIZE_MASK, SIZE_MASK).xy;
  marks = uint(at == 0);
  [[unroll]] for (int e = 0; e < kChunk; ++e) {
    const uvec2 bits = get_bits(chunk, e, SIZE_MASK);
    marks |= uint(differ(before, bits)) << e;
    before = bits;
  }
#elif SIZE_MASK == 1
  // The sum carries into a byte's top bit if any other is set, and the product brings the four top bits together.
  const uvec4 tops = ((chunk & 0x7f7f7f7fu) + 0x7f7f7f7fu | chunk) & 0x80808080u;
  const uvec4 fours = tops * 0x00204081u >> 28;
  marks = fours.x | fours.y << 4 | fours.z << 8 | fours.w << 12;
#else
  [[unroll]] for (int e = 0; e < kChunk; ++e) marks |= uint(magnitude_of(get_bits(chunk, e, SIZE_MASK)) != uvec2(0)) << e;
#endif
#endif
  return marks & (1u << int(clamp(end - first, 0, kChunk))) - 1;
}
