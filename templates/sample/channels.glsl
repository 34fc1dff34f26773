// Kernels that find a place in an image once, and then use it for many channels. They take those in chunks of four, or
// of WIDTH if there are fewer. Their arguments need `channels`.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "math/exponential.glsl"

#define LAST_CHUNK ((args.channels - 1) / 4)

// A chunk of an operand x, whose channels are `stride` apart. With PACKED_X, one access takes all four. The last channel
// stands in for those past the end.
#define READ_CHUNK(X, result, first, offset, stride, chunk)                                                             \
  {                                                                                                                     \
    const Index first_channel = 4 * min(Index(chunk), LAST_CHUNK), first_offset = offset;                               \
    result = Real4(0);                                                                                                  \
    if (PACKED_##X == 1) {                                                                                              \
      const uvec4 bits = load_bytes(element_at(first, first_offset + first_channel, SIZE_##X), 4 * SIZE_##X, 4 * SIZE_##X); \
      result = Real4(FROM_##X(bits, 0), FROM_##X(bits, 1), FROM_##X(bits, 2), FROM_##X(bits, 3));                       \
    } else {                                                                                                            \
      result.x = READ(X, first, first_offset + first_channel * stride);                                                 \
      if (WIDTH > 1) result.y = READ(X, first, first_offset + min(first_channel + 1, args.channels - 1) * stride);      \
      if (WIDTH > 2) result.z = READ(X, first, first_offset + min(first_channel + 2, args.channels - 1) * stride);      \
      if (WIDTH > 3) result.w = READ(X, first, first_offset + min(first_channel + 3, args.channels - 1) * stride);      \
    }                                                                                                                   \
  }

#define WRITE_CHUNK(X, first, offset, stride, chunk, value)                                                 \
  {                                                                                                         \
    const Index first_channel = 4 * Index(chunk);                                                           \
    if (PACKED_##X == 0) {                                                                                  \
      [[unroll]] for (int part = 0; part < WIDTH; ++part) {                                                 \
        if (first_channel + part < args.channels)                                                           \
          WRITE(X, first, offset + (first_channel + part) * stride, value[part])                            \
      }                                                                                                     \
    } else if (first_channel < args.channels) {                                                             \
      uvec4 bits = uvec4(0);                                                                                \
      [[unroll]] for (int part = 0; part < 4; ++part) PUT_##X(bits, part, 4, value[part]);                  \
      store_bytes(element_at(first, offset + first_channel, SIZE_##X), bits, 4 * SIZE_##X, 4 * SIZE_##X);   \
    }                                                                                                       \
  }

// A workspace of chunks.
layout(buffer_reference, buffer_reference_align = 4 * REAL_SIZE, std430) buffer StoredChunk { Real4 value; };
#define CHUNK_AT(first, index) StoredChunk(element_at(first, index, 4 * REAL_SIZE)).value

Real4 chunk_or_zero(bool is_taken, Real4 chunk) { return mix(Real4(0), chunk, bvec4(is_taken)); }

// A NaN gives `low`.
int whole_between(Real x, int low, int high) { return x > low ? (x < high ? min(int(x), high) : high) : low; }
