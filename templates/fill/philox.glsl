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
