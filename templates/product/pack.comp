// Rewrites an operand of bytes as dense lines of `depth`, with zeros past K. A thread has 4 lines by 16 values of k,
// and four neighbours continue along K, so that both reads and writes come in runs.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address source, packed;
  Index count, lines, k, depth, left_strides[3], right_strides[3];
  uint first_group;
} END_ARGUMENTS;

// The bytes of four lines at one k.
uint read_four(Address matrix, Index line, Index k) {
  const Index pitch = IS_LEFT == 1 ? args.left_strides[1] : args.right_strides[2];
  const Index offset = k * (IS_LEFT == 1 ? args.left_strides[2] : args.right_strides[1]);
  if (IN_WORDS == 1) return Load4(element_at(matrix, offset + line, 1)).at[0];
  uint word = 0;
  [[unroll]] for (int i = 0; i < 4; ++i) word |= load_piece(element_at(matrix, offset + min(line + i, args.lines - 1) * pitch, 1), 0, 1) << 8 * i;
  return word;
}

void main() {
  if (OWN_ITEM >= args.count) return;
  const Index fours = CEIL_DIV(args.lines, 4), blocks = CEIL_DIV(args.depth, 64), block = OWN_ITEM / 4 / fours;
  const Index line = OWN_ITEM / 4 % fours * 4, first_k = block % blocks * 64 + OWN_ITEM % 4 * 16, matrix = block / blocks;
  if (first_k >= args.depth) return;
  const Address source = element_at(args.source, matrix * (IS_LEFT == 1 ? args.left_strides[0] : args.right_strides[0]), 1);
  uvec4 chunks[4] = {uvec4(0), uvec4(0), uvec4(0), uvec4(0)};
  [[unroll]] for (int i = 0; i < 16; ++i) {
    const uint word = read_four(source, line, min(first_k + i, args.k - 1)) & (first_k + i < args.k ? ~0u : 0u);
    [[unroll]] for (int j = 0; j < 4; ++j) chunks[j][i / 4] |= (word >> 8 * j & 0xffu) << i % 4 * 8;
  }
  [[unroll]] for (int j = 0; j < 4; ++j) {
    if (line + j < args.lines) Store16(element_at(args.packed, (matrix * args.lines + line + j) * args.depth + first_k, 1)).at[0] = chunks[j];
  }
}
