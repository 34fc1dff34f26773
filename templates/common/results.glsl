// Stores up to eight neighbouring results at `at`, in a tensor that starts at `first`. FUSES hands them to a formula.

#if FUSES
#include "common/fusion.glsl"
#endif

void put_results(Address first, Address at, vec4 low, vec4 high, const uint count, const uint dtype) {
#if FUSES
  const int offset = int((uint(at) - uint(first)) / BYTES_OF_F32_OR_HALF(dtype));
  fuse(offset, low, count < 4 ? count : 4, true);
  if (count == 8) fuse(offset + 4, high, 4, true);
#else
  store_chunk(at, make_chunk(low, high, dtype), count * BYTES_OF_F32_OR_HALF(dtype));
#endif
}
