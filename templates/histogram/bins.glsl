// An element's bin, and the `sums` in memory: a word for each bin, or two if a count may outgrow one.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#if IS_EVEN
#include "math/exponential.glsl"
#endif

BEGIN_ARGUMENTS {
  Address elements, sums, counts;
#if IS_EVEN
  Real low, high;
#endif
  Index count;
  uint bins, groups, first_group;
} END_ARGUMENTS;

layout(buffer_reference, buffer_reference_align = 4) coherent buffer Sum { uint words[1 + WIDE]; };
#define SUM(bin) Sum(advance(args.sums, bin, 4 + 4 * WIDE)).words

const uint kNoBin = ~0u;

uint bin_of(Real value) {
#if IS_EVEN
  // With PyTorch's roundings, which decide the bin of a value on an edge. A power of two changes none of them, and
  // keeps the widest ranges from overflowing.
  const Real shrink = max(-args.low, args.high) > Real(1e27) ? Real(1.0 / 262144 / 262144) : Real(1);
  precise const Real low = args.low * shrink, width = args.high * shrink - low;
  precise const Real scaled = (value * shrink - low) * Real(args.bins);
  const uint bin = min(uint(math_div(scaled, width)), args.bins - 1);
  const bool is_above = value >= args.low, is_below = value <= args.high;
#else
  const uint bin = uint(value);
  const bool is_above = value >= 0, is_below = bin < args.bins && Real(bin) == value;
#endif
  return is_above && is_below ? bin : kNoBin;
}

void add_to_sum(uint bin, uint count) {
#if WIDE
  if (atomicAdd(SUM(bin)[0], count) > ~count) atomicAdd(SUM(bin)[1], 1);
#else
  atomicAdd(SUM(bin)[0], count);
#endif
}

Index sum_of(uint bin) { return index_of(uvec2(SUM(bin)[0], SUM(bin)[WIDE])); }

void clear_sum(uint bin) {
  [[unroll]] for (int i = 0; i <= WIDE; ++i) SUM(bin)[i] = 0;
}
