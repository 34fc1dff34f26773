// FlexAttention's formulas, which ops/attention/flex_call.cpp writes. Each of their steps has its own type, so the maths
// library is here for floats and for integers.

#if HAS_SCORE_MOD || HAS_MASK_MOD
#include "common/element.glsl"
#include "math/all.glsl"

#undef REAL
#undef Real
#define REAL I32
#define Real int
#include "math/integer.glsl"
#if MODS_NEED_INT64
#undef REAL
#undef Real
#undef MathUnsigned
#undef MATH_BITS
#define REAL I64
#define Real int64_t
#include "math/integer.glsl"
#endif

uvec4 load_input(Address first, Index offset, const uint size) { return load_bytes(element_at(first, offset, size), size, size); }
#endif

// Past the ends, the last query and the last key stand in.
uvec2 within_scores(uvec2 pair) { return min(pair, uvec2(args.q_len, args.kv_len) - 1); }

#if HAS_SCORE_MOD
vec2 score_mod(float score, uint batch, uint head, uint query, uint key) { SCORE_MOD }

// With the derivative by the scaled product. Logits near the lowest float are squeezed, so that they stay finite.
vec2 logit_and_slope(float product, uint batch, uint head, uvec2 pair) {
  const uvec2 inside = within_scores(pair);
  precise const float scaled = product * args.scale;
  const vec2 modified = score_mod(scaled, batch, head, inside.x, inside.y);
  precise const float usual = modified.x * kLog2e, squeezed = fma(modified.x, 0.5, -1.5e38);
  return vec2(modified.x < -1e38 ? squeezed : usual, modified.y);
}
#endif

#if HAS_MASK_MOD
bool mask_mod(uint batch, uint head, uint query, uint key) { MASK_MOD }
#else
bool mask_mod(uint batch, uint head, uint query, uint key) { return true; }
#endif

#if HAS_BLOCK_MASK
#include "attention/block_kinds.glsl"
#endif

// `neighbour` is any pair in the same block. Pairs that name one share a load.
bool is_seen(uint batch, uint head, uvec2 pair, uvec2 neighbour) {
  const uvec2 inside = within_scores(pair);
  bool is_kept = mask_mod(batch, head, inside.x, inside.y);
#if HAS_BLOCK_MASK
  const uvec2 place = within_scores(neighbour);
  is_kept = block_kind(batch, head, place.x, place.y) >= (is_kept ? kPartialBlock : kFullBlock);
#endif
  return all(bvec3(is_kept, equal(pair, inside)));
}
