// A thread draws one category by its tickets. With RACES it gives four categories their scores instead: each has an
// exponential clock that runs as fast as its weight, and the order in which they ring is a draw without replacement.

#include "categorical/weights.glsl"

#if RACES
// In logarithms, no weight overflows or sinks to the level of those that are 0.
float score_of(Weight weight, uint random) {
  const float unit = min((float(random) + 0.5) / 4294967296.0, 0.99999994);
  // The earliest times decide, and there the built-in logarithm has few correct digits.
  const float time = unit < 0.03125 ? unit * (1 + unit * (0.5 + unit * (1.0 / 3 + unit / 4))) : -log(1 - unit);
  const float score = float(int(weight.exponent) - int(kSpecial / 2)) + log2(float(weight.mantissa) / 140737488355328.0 / time);
  return weight.mantissa == 0 ? -65536.0 : score;
}
#else
// The high half of the product.
uint64_t share_of_total(uvec2 random, uint64_t total) {
  const uint64_t low = total & 0xfffffffful, high = total >> 32;
  const uint64_t one = random.y * low + (random.x * low >> 32), other = random.x * high + (one & 0xfffffffful);
  return random.y * high + (one >> 32) + (other >> 32);
}

// The position, from the unit's `first` on, that holds a random ticket.
Index pick(const int level, Index row, Index unit, Index first, uvec2 random) {
  uint64_t ticket = share_of_total(random, end_of(level, unit, lanes_of(level) - 1)), passed = 0;
  int lane = 0;
  for (int step = lanes_of(level) / 2; step > 0; step /= 2) {
    const uint64_t end = end_of(level, unit, lane + step - 1);
    lane += end <= ticket ? step : 0;
    passed = end <= ticket ? end : passed;
  }
  const uint scale = Load4(scale_at(level, unit)).at[0];
  first += lane * share_of(level);
  int item = 0;
  [[unroll]] for (int i = 0; i < share_of(level) - 1; ++i) {
    passed += tickets_of(weight_at(level, row, first + i), scale);
    item += int(passed <= ticket);
  }
  return min(first + item, (level == 0 ? args.categories : args.chunks) - 1);
}
#endif

void main() {
  if (OWN_ITEM == 0) Store4(args.valid).at[0] = uint(atomicExchange(Faults(args.counters).faults, 0) == 0);
  if (OWN_ITEM >= args.count) return;
  const uvec4 random = philox(uvec4(words_of(OWN_ITEM), args.offset_low, args.offset_high), uvec2(args.seed_low, args.seed_high));
#if RACES
  const Index per_row = CEIL_DIV(args.categories, 4), row = OWN_ITEM / per_row;
  [[unroll]] for (int i = 0; i < 4; ++i) {
    const Index category = OWN_ITEM - row * per_row + i * per_row;
    const float score = score_of(category_weight(row, category), random[i]);
    if (category < args.categories) WRITE(TARGET, args.target, row * args.categories + category, score)
  }
#else
  const Index row = OWN_ITEM / args.samples, chunk = TOP_LEVEL == 1 ? pick(1, row, row, 0, random.zw) : 0;
  WRITE(TARGET, args.target, OWN_ITEM, pick(0, row, row * args.chunks + chunk, chunk * CHUNK, random.xy))
#endif
}
