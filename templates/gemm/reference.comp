// What candidates are compared with: the textbook tiled product of dense operands, one thread for each element,
// stored as f32. It shares no tiling code with them. Each block's sum is added with Kahan's compensation.

#include "common/prelude.glsl"
#include "common/chunk.glsl"

layout(local_size_x = SIDE, local_size_y = SIDE) in;

layout(push_constant) uniform Arguments {
  Address a, b, c;
  Address stride_a, stride_b;
  uint m, n, k, first_group;
} args;

shared float block_a[SIDE][SIDE + 1], block_b[SIDE][SIDE + 1];

// Element (row, column) of a matrix that is rows x columns once `transposed` has been applied.
float element(Address matrix, const bool transposed, uint row, uint column, uint rows, uint columns) {
  if (row >= rows || column >= columns) return 0;
  const Address line = advance(matrix, transposed ? column : row, (transposed ? rows : columns) * BYTES_OF(DTYPE));
  return load_element(line, transposed ? row : column, DTYPE);
}

void main() {
  const uint tiles_m = CEIL_DIV(args.m, SIDE), tiles_n = CEIL_DIV(args.n, SIDE);
  const uint id = args.first_group + gl_WorkGroupID.x, x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
  const uint matrix = id / (tiles_m * tiles_n), row = id / tiles_n % tiles_m * SIDE + y, column = id % tiles_n * SIDE + x;
  const Address a = advance_far(args.a, matrix, args.stride_a), b = advance_far(args.b, matrix, args.stride_b);

  precise float sum = 0, lost = 0;
  for (uint first = 0; first < args.k; first += SIDE) {
    block_a[y][x] = element(a, TRANS_A == 1, row, first + x, args.m, args.k);
    block_b[y][x] = element(b, TRANS_B == 1, first + y, column, args.k, args.n);
    barrier();
    float block_sum = lost;
    [[unroll]] for (uint i = 0; i < SIDE; ++i) block_sum = fma(block_a[y][i], block_b[i][x], block_sum);
    precise float total = sum + block_sum;
    lost = block_sum - (total - sum);
    sum = total;
    barrier();
  }
  if (row >= args.m || column >= args.n) return;
  const Address c = advance_far(args.c, matrix, advance(Address(0), args.m, 4 * args.n));
  store_bits(advance(c, row, 4 * args.n), column, floatBitsToUint(sum), F32);
}
