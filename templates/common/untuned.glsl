// What the kernels with a thread for each item share. It comes after STRIDE_SETS, and their arguments need `first_group`.

#include "common/prelude.glsl"
#include "common/arguments.glsl"
#include "common/element.glsl"
#include "common/strides.glsl"

layout(local_size_x = THREADS) in;

#define OWN_GROUP Index(args.first_group + gl_WorkGroupID.x)
#define OWN_ITEM (OWN_GROUP * THREADS + int(gl_LocalInvocationID.x))

// For an operand x that has FROM_X, PUT_X and SIZE_X.
#define READ(X, first, offset) Real(FROM_##X(load_bytes(element_at(first, offset, SIZE_##X), SIZE_##X, SIZE_##X), 0))
#define WRITE(X, first, offset, value)                                                  \
  {                                                                                     \
    uvec4 written = uvec4(0);                                                           \
    PUT_##X(written, 0, 1, value);                                                      \
    store_bytes(element_at(first, offset, SIZE_##X), written, SIZE_##X, SIZE_##X);      \
  }

uvec2 read_long(Address first, Index offset) { return Load8(element_at(first, offset, 8)).at[0]; }
void write_long(Address first, Index offset, uvec2 words) { Store8(element_at(first, offset, 8)).at[0] = words; }

// The two words of an i64, low first.
#if WIDE
uvec2 words_of(Index value) { return unpackUint2x32(uint64_t(value)); }
Index index_of(uvec2 words) { return Index(packUint2x32(words)); }
#else
uvec2 words_of(Index value) { return uvec2(value, value >> 31); }
Index index_of(uvec2 words) { return Index(words.x); }
#endif
