// The transforms around the kSpan x kSpan products of Winograd's 3 x 3 convolution, all kept in f32.
// A STAGE transforms the weights, the source, or the products into the target. A thread has one filter, or one tile of
// one channel. Each product's operands are matrices of channels by tiles, or with channels last, of tiles by channels.

#include "conv/geometry.glsl"
#include "common/activation.glsl"
#include "conv/winograd_matrices.glsl"

layout(local_size_x = TRANSFORM_THREADS) in;

BEGIN_ARGUMENTS {
  Address tensor, matrices, bias;
#if STAGE == GATHER_TARGET
  Address source, weights;
#endif
  int threads, line, line_reciprocal, pitch, matrix_size;  // a line of a matrix, its pitch, and the matrix's elements
  uint first_group;
  GEOMETRY
  FUSION_ARGUMENTS
} END_ARGUMENTS;

#define BYTES BYTES_OF(DTYPE)
#include "conv/images.glsl"
#include "common/results.glsl"

// result = matrix x square x transpose(matrix). The zeros and ones fold away.
#define TRANSFORM(result, matrix, square, rows, columns)                                     \
  float half_done[rows][columns];                                                            \
  [[unroll]] for (int i = 0; i < rows * columns; ++i) {                                      \
    float sum = -0.0;                                                                        \
    [[unroll]] for (int j = 0; j < columns; ++j) {                                           \
      if (matrix[i / columns][j] != 0) sum += matrix[i / columns][j] * square[j][i % columns]; \
    }                                                                                        \
    half_done[i / columns][i % columns] = sum;                                               \
  }                                                                                          \
  float result[rows][rows];                                                                  \
  [[unroll]] for (int i = 0; i < rows * rows; ++i) {                                         \
    float sum = -0.0;                                                                        \
    [[unroll]] for (int j = 0; j < columns; ++j) {                                           \
      if (matrix[i % rows][j] != 0) sum += matrix[i % rows][j] * half_done[i / rows][j];     \
    }                                                                                        \
    result[i / rows][i % rows] = sum;                                                        \
  }

ivec3 source_position(ivec3 corner, ivec2 step) {
  return corner + ivec3(step - (PASS == BACKWARD_DATA ? 2 - kPadding.xy : kPadding.xy), 0);
}

float load_pixel(Address source, int image, int channel, ivec3 position) {
  uint bits = 0;
  if (is_inside(position, SIZE_OF(source))) bits = load_bits(element_at(source, source_offset(image, channel, position), BYTES), 0, DTYPE);
  return chunk_element(uvec4(bits), 0, DTYPE);
}

float load_tap(Address weights, int target_channel, int source_channel, int tap) {
  const Index offset = weight_offset(0, target_channel, source_channel, unflatten(PASS == BACKWARD_DATA ? 8 - tap : tap, kKernel), CHANNELS_LAST == 1);
  return load_element(element_at(weights, offset, BYTES), 0, DTYPE);
}

#if STAGE == GATHER_TARGET
// The transforms spread an infinity or a NaN over its tile, so such a tile is summed directly.
void store_direct_sums(int image, int channel, ivec3 corner, float bias) {
  [[dont_unroll]] for (int i = 0; i < TILE * TILE; ++i) {
    const ivec3 position = corner + ivec3(i % TILE, i / TILE, 0);
    if (!is_inside(position, SIZE_OF(target))) continue;
    float sum = 0;
    [[dont_unroll]] for (int term = 0; term < 9 * args.depth; ++term) {
      const float pixel = load_pixel(args.source, image, term / 9, source_position(position, ivec2(term % 3, term % 9 / 3)));
      sum = fma(pixel, load_tap(args.weights, channel, term / 9, term % 9), sum);
    }
    const Address at = element_at(args.tensor, target_offset(image, channel, position), BYTES);
    put_results(args.tensor, at, vec4(activate(sum + bias), 0, 0, 0), vec4(0), 1, DTYPE);
  }
}
#endif

void main() {
  int row = int((args.first_group + gl_WorkGroupID.x) * TRANSFORM_THREADS + gl_LocalInvocationID.x);
  if (row >= args.threads) return;
  const int column = take(row, args.line, args.line_reciprocal);
  const Address own = advance(args.matrices, row * args.pitch + column, 4);
#if STAGE != SPREAD_WEIGHTS
  const int channel = CHANNELS_LAST == 1 ? column : row;
  int image = CHANNELS_LAST == 1 ? row : column;
  const ivec3 corner = take_position(image) * TILE;
#endif

#if STAGE == SPREAD_WEIGHTS
  float taps[3][3];
  [[unroll]] for (int i = 0; i < 9; ++i) taps[i / 3][i % 3] = load_tap(args.tensor, column, row, i);
  TRANSFORM(spread, kForWeights, taps, kSpan, 3)
#elif STAGE == SPREAD_SOURCE
  float pixels[kSpan][kSpan];
  [[unroll]] for (int i = 0; i < kSpan * kSpan; ++i) {
    pixels[i / kSpan][i % kSpan] = load_pixel(args.tensor, image, channel, source_position(corner, ivec2(i % kSpan, i / kSpan)));
  }
  TRANSFORM(spread, kForImage, pixels, kSpan, kSpan)
#else
  float products[kSpan][kSpan];
  [[unroll]] for (int i = 0; i < kSpan * kSpan; ++i) products[i / kSpan][i % kSpan] = load_element(advance(own, i, 4 * args.matrix_size), 0, F32);
  TRANSFORM(results, kForResults, products, TILE, kSpan)
  const float bias = HAS_BIAS == 1 ? load_element(args.bias, channel, DTYPE) : 0;
  float magnitude = 0;
  [[unroll]] for (int i = 0; i < TILE * TILE; ++i) magnitude += abs(results[i / TILE][i % TILE]);
  if ((floatBitsToUint(magnitude) & 0x7f800000u) == 0x7f800000u) {
    store_direct_sums(image, channel, corner, bias);
    return;
  }
  [[unroll]] for (int i = 0; i < TILE * TILE; i += STORE_WIDTH) {
    const ivec3 position = corner + ivec3(i % TILE, i / TILE, 0);
    vec4 values = vec4(0);
    [[unroll]] for (int j = 0; j < STORE_WIDTH; ++j) values[j] = activate(results[i / TILE][i % TILE + j] + bias);
    const Address at = element_at(args.tensor, target_offset(image, channel, position), BYTES);
    if (is_inside(position, SIZE_OF(target))) put_results(args.tensor, at, values, vec4(0), STORE_WIDTH, DTYPE);
  }
#endif
#if STAGE != GATHER_TARGET
  [[unroll]] for (int i = 0; i < kSpan * kSpan; ++i) store_piece(advance(own, i, 4 * args.matrix_size), 0, floatBitsToUint(spread[i / kSpan][i % kSpan]), 4);
#endif
}
