// What candidates are compared with: the textbook tiled product of dense operands, stored as f32. It shares no tiling
// code with them. A thread owns 4 x 4 results, and adds each block's sums to them with Kahan's compensation.

#include "common/prelude.glsl"
#include "common/chunk.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(push_constant) uniform Arguments {
  Address a, b, c;
  Address stride_a, stride_b;
  uint m, n, k, first_group;
} args;

const uint kSide = SIDE, kDepth = 8;
shared vec4 block_a[kDepth][8], block_b[kDepth][8];

// Element (row, column) of a matrix that is rows x columns once `transposed` has been applied.
float element(Address matrix, const uint dtype, const bool transposed, uint row, uint column, uint rows, uint columns) {
  if (row >= rows || column >= columns) return 0;
  const Address line = advance(matrix, transposed ? column : row, (transposed ? rows : columns) * BYTES_OF_F32_OR_HALF(dtype));
  return load_element(line, transposed ? row : column, dtype);
}

void main() {
  const uint tiles_m = CEIL_DIV(args.m, kSide), tiles_n = CEIL_DIV(args.n, kSide);
  const uint id = args.first_group + gl_WorkGroupID.x, x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
  const uint matrix = id / (tiles_m * tiles_n);
  const uint row = id / tiles_n % tiles_m * kSide + 4 * y, column = id % tiles_n * kSide + 4 * x;
  const Address a = advance_far(args.a, matrix, args.stride_a), b = advance_far(args.b, matrix, args.stride_b);

  precise mat4 sums = mat4(0), lost = mat4(0);  // [row][column]
  for (uint first = 0; first < args.k; first += kDepth) {
    vec4 from_a, from_b;
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      from_a[i] = element(a, DTYPE, TRANS_A == 1, row + i, first + x, args.m, args.k);
      from_b[i] = element(b, DTYPE_B, TRANS_B == 1, first + y, column + i, args.k, args.n);
    }
    block_a[x][y] = from_a;
    block_b[y][x] = from_b;
    barrier();
    mat4 block_sums = lost;
    [[unroll]] for (uint i = 0; i < kDepth; ++i) block_sums += outerProduct(block_b[i][x], block_a[i][y]);
    precise mat4 totals = sums + block_sums;
    lost = block_sums - (totals - sums);
    sums = totals;
    barrier();
  }
  const Address c = advance_far(args.c, matrix, advance(Address(0), args.m, 4 * args.n));
  for (uint i = 0; i < 16; ++i) {
    if (row + i / 4 >= args.m || column + i % 4 >= args.n) continue;
    store_bits(advance(c, row + i / 4, 4 * args.n), column + i % 4, floatBitsToUint(sums[i / 4][i % 4]), F32);
  }
}
