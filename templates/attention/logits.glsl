// From the product of a query and a key to its weight: the scale, the mask, the exponential and dropout.
//
// Logits count in powers of two, which saves a multiplication each. With an additive mask they are natural, because a
// mask's "lowest float" must stay finite. FlexAttention's logsumexp counts in powers of two as well, so that even a
// huge one reaches the backward pass with the bits of its row's maximum.

const float kLog2e = 1.4426950408889634, kLn2 = 0.6931471805599453;
const float kPerNat = ADDS_MASK == 1 ? 1 : kLog2e;

// Where a running maximum starts. It is finite, so that a hidden logit less the maximum is never NaN.
const float kLowest = -3.4028234663852886e38;
#define HIDDEN uintBitsToFloat(0xff800000u)

// Both are precise, or a huge mask might not cancel against its row's maximum.
precise float with_mask(float scaled, float mask) { return scaled + mask; }
float weigh(float value, float reference) {
  precise const float exponent = ADDS_MASK == 1 ? (value - reference) * kLog2e : value - reference;
  return exp2(exponent);
}

#if IS_FLEX && ROLE != FOR_STATISTICS
#include "attention/mods.glsl"
#endif

// The query and the key may lie past the ends.
float logit(float product, uint batch, uint head, uint query, uint key) {
  FIND_QUERY(head, query);
  // Fused with the later subtraction, a huge logit would not cancel against its own maximum.
  precise const float scaled = product * (args.scale * kPerNat);
#if HAS_MASK
  const Index offset = Index(batch) * args.mask_strides[0] + Index(head) * args.mask_strides[1] +
                       Index(min(query, args.q_len - 1)) * args.mask_strides[2] +
                       Index(min(key, args.kv_len - 1)) * args.mask_strides[3];
#if ADDS_MASK
  return with_mask(scaled, load_element(element_at(args.mask, offset, BYTES_OF(MASK_DTYPE)), 0, MASK_DTYPE));
#else
  return mix(HIDDEN, scaled, load_piece(element_at(args.mask, offset, 1), 0, 1) != 0);
#endif
#elif HAS_SCORE_MOD && ROLE != FOR_STATISTICS
  return logit_and_slope(product, batch, head, uvec2(query, key)).x;
#else
  return scaled;
#endif
}

uint last_key_of(uint query) { return CAUSAL == 1 ? min(query, args.kv_len - 1) : args.kv_len - 1; }

#if DROPOUT
uint scramble(uint bits) {
  bits = (bits ^ bits >> 16) * 0x85ebca6bu;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
  return bits ^ bits >> 16;
}

// Only the last round depends on both the query and the key.
bool survives(uint batch, uint head, uint query, uint key) {
  FIND_QUERY(head, query);
  const uint of_query = scramble(query_index(batch, head, query) ^ args.query_salt);
  const uint of_key = scramble(key + scramble(args.key_salt + batch * args.heads + head));
  return scramble(of_query + of_key) >= args.drop_below;
}
#define KEEP_SCALE args.keep_scale
#else
bool survives(uint batch, uint head, uint query, uint key) { return true; }
#define KEEP_SCALE 1.0
#endif

// What turns a row's weighted sum into its result. A fully masked row gives zeros.
float normaliser(float total) { return total == 0 ? 0 : KEEP_SCALE / total; }

#if ROLE == FOR_OUTPUT
void store_logsumexp(uint batch, uint head, uint query, float reference, float total) {
#if IS_FLEX
  const float value = total == 0 ? HIDDEN : reference + log2(total);
#else
  const float value = total == 0 ? HIDDEN : reference * (1 / kPerNat) + log2(total) * kLn2;
#endif
  if (HAS_LSE == 1) store_bits(advance(args.lse, query_index(batch, head, query), 4), 0, floatBitsToUint(value), F32);
}
#endif
