// A draw picks a chunk of CHUNK categories, at level 1, and then a category of the chunk, at level 0. At each level a unit
// hands out whole tickets, in proportion to its weights and in their order. Their running count is exact, whereas a parallel
// sum of floats may rise over a weight of 0. So a draw does not depend on how the work is divided.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "fill/philox.glsl"

BEGIN_ARGUMENTS {
  Address weights, target, valid, counters, ends, scales, top_ends, top_scales;
  Index rows, categories, samples, chunks, count;
  DRAW;
  uint first_group;
} END_ARGUMENTS;

layout(buffer_reference, buffer_reference_align = 4) buffer Faults { uint faults; };

// In any dtype's whole range, subnormals included.
struct Weight {
  uint64_t mantissa;  // up to 2^48
  uint exponent;
  bool is_bad;
};

const int kFractionBits = DTYPE == F64 ? 52 : DTYPE == F32 ? 23 : DTYPE == F16 ? 10 : 7;
const uint kSpecial = (1u << 8 * SIZE_WEIGHTS - 1 - kFractionBits) - 1;  // the exponent of infinities and NaNs

// Each lane of a unit has a share of neighbouring weights, and only the count after each share is stored.
int lanes_of(const int level) { return level == 0 ? LANES : TOP_LANES; }
int share_of(const int level) { return level == 0 ? SHARE : TOP_SHARE; }
Address end_at(const int level, Index unit, int lane) { return element_at(level == 0 ? args.ends : args.top_ends, unit * lanes_of(level) + lane, 8); }
Address scale_at(const int level, Index unit) { return element_at(level == 0 ? args.scales : args.top_scales, unit, 4); }
uint64_t end_of(const int level, Index unit, int lane) { return packUint2x32(Load8(end_at(level, unit, lane)).at[0]); }

// Rounds up, so that no weight becomes 0.
uint64_t shortened(uint64_t mantissa, const int bits) { return mantissa + (1ul << bits) - 1 >> bits; }

Weight category_weight(Index row, Index category) {
  const Address at = element_at(args.weights, row * args.categories + min(category, args.categories - 1), SIZE_WEIGHTS);
  const uint64_t bits = packUint2x32(load_bytes(at, SIZE_WEIGHTS, SIZE_WEIGHTS).xy), kSign = 1ul << 8 * SIZE_WEIGHTS - 1;
  const uint exponent = uint(bits >> kFractionBits) & kSpecial;
  const uint64_t digits = bits & (1ul << kFractionBits) - 1 | uint64_t(min(exponent, 1u)) << kFractionBits;
  const uint64_t mantissa = DTYPE == F64 ? shortened(digits, 5) : digits << max(47 - kFractionBits, 0);
  const bool is_bad = exponent == kSpecial || bits > kSign;
  return Weight(is_bad || category >= args.categories ? 0ul : mantissa, max(exponent, 1u), is_bad);
}

Weight chunk_weight(Index row, Index chunk) {
  const Index unit = row * args.chunks + min(chunk, args.chunks - 1);
  const uint64_t mantissa = shortened(end_of(0, unit, LANES - 1), findMSB(CHUNK));
  return Weight(chunk < args.chunks ? mantissa : 0ul, Load4(scale_at(0, unit)).at[0], false);
}

Weight weight_at(const int level, Index row, Index position) { return level == 0 ? category_weight(row, position) : chunk_weight(row, position); }

// `scale` is the largest exponent of the unit.
uint64_t tickets_of(Weight weight, uint scale) { return weight.mantissa >> min(scale - weight.exponent, 63u); }
