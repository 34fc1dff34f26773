// Philox4x32-10, of Salmon, Moraes, Dror and Shaw. A thread draws for four neighbouring elements of dense memory.

#define DRAW uint seed_low, seed_high, offset_low, offset_high

uvec4 philox(uvec4 counter, uvec2 key) {
  [[unroll]] for (int turn = 0; turn < 10; ++turn) {
    uvec2 high, low;
    umulExtended(counter.xz, uvec2(0xd2511f53u, 0xcd9e8d57u), high, low);
    counter = uvec4(high.y ^ counter.y ^ key.x, low.y, high.x ^ counter.w ^ key.y, low.x);
    key += uvec2(0x9e3779b9u, 0xbb67ae85u);
  }
  return counter;
}

// Four words of part 0 or 1.
#define DRAW_WORDS(part) \
  philox(uvec4(words_of(OWN_ITEM) + uvec2(0, uint(part) << 31), args.offset_low, args.offset_high), uvec2(args.seed_low, args.seed_high))

// Of the four elements from `first` on, only `valid` exist.
#define WRITE_FOUR(X, data, first, valid, values)                                                  \
  if (valid >= 4 && SIZE_##X <= 4) {                                                               \
    uvec4 chunk = uvec4(0);                                                                        \
    [[unroll]] for (uint i = 0; i < min(4, 16 / SIZE_##X); ++i) PUT_##X(chunk, i, 4, values[i]);   \
    store_bytes(element_at(data, first, SIZE_##X), chunk, min(4 * SIZE_##X, 16), ALIGN_##X);       \
  } else {                                                                                         \
    [[unroll]] for (int i = 0; i < 4; ++i) if (i < valid) WRITE(X, data, first + i, values[i])     \
  }
