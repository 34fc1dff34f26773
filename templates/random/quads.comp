// Fills dense memory by one law. The numbers do not depend on the config.
//
//   workgroup   THREADS x ITEMS consecutive runs
//   thread      ITEMS runs of QUADS quads, which it loads and stores up to 16 bytes at a time

#include "random/laws.glsl"

const int kRun = 4 * QUADS;

#define CHUNK_OF(X) (kRun * SIZE_##X < 16 ? kRun : 16 / SIZE_##X)

// Of the run from `first` on, only `valid` elements exist.
#define STORE_RUN(X, data, values)                                                                         \
  [[unroll]] for (int start = 0; start < kRun; start += CHUNK_OF(X)) {                                     \
    uvec4 chunk = uvec4(0);                                                                                \
    [[unroll]] for (int e = 0; e < CHUNK_OF(X); ++e) PUT_##X(chunk, e, CHUNK_OF(X), values[(start + e) / 4][(start + e) % 4]); \
    const Address at = element_at(data, first + start, SIZE_##X);                                          \
    if (start + CHUNK_OF(X) <= valid) {                                                                    \
      store_bytes(at, chunk, CHUNK_OF(X) * SIZE_##X, ALIGN_##X);                                           \
    } else {                                                                                               \
      [[unroll]] for (int e = 0; e < CHUNK_OF(X); ++e) {                                                   \
        const uvec4 element = uvec4(get_bits(chunk, e, SIZE_##X), 0, 0);                                   \
        if (start + e < valid) store_bytes(element_at(at, e, SIZE_##X), element, SIZE_##X, SIZE_##X);      \
      }                                                                                                    \
    }                                                                                                      \
  }

void main() {
  const Index own = (OWN_GROUP * (THREADS * ITEMS) + int(gl_LocalInvocationID.x)) * kRun;
  if (own >= args.elements) return;
  const int kPerChunk = CHUNK_OF(SOURCE), kChunks = kRun / kPerChunk;
  uvec4 chunks[ITEMS * kChunks];
  [[unroll]] for (int i = 0; i < ITEMS * kChunks; ++i) {
    const Index first = own + i / kChunks * THREADS * kRun + i % kChunks * kPerChunk;
    const Address at = element_at(args.source, first < args.elements ? first : own, SIZE_SOURCE);
    chunks[i] = HAS_SOURCE == 1 ? load_bytes(at, kPerChunk * SIZE_SOURCE, ALIGN_SOURCE) : uvec4(0);
  }
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    const Index first = own + item * THREADS * kRun, valid = args.elements - first;
    Real4 values[QUADS], is_kept[QUADS];
    [[unroll]] for (int quad = 0; quad < QUADS; ++quad) {
      Real4 given;
      [[unroll]] for (int i = 0; i < 4; ++i) {
        const int e = 4 * quad + i;
        given[i] = Real(FROM_SOURCE(chunks[item * kChunks + e / kPerChunk], e % kPerChunk));
      }
      values[quad] = draw_quad((first >> 2) + quad, given, is_kept[quad]);
    }
    STORE_RUN(TARGET, args.target, values)
#if HAS_KEPT
    STORE_RUN(KEPT, args.kept, is_kept)
#endif
  }
}
