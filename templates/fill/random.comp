// Fills dense memory by one LAW: UNIFORM, NORMAL or INTEGERS.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "fill/philox.glsl"
#if LAW == NORMAL
#include "math/all.glsl"
#endif

BEGIN_ARGUMENTS {
  Address target;
  Real first, second;
#if LAW == UNIFORM
  Real least, most;  // in the range, of the values that the target holds
#endif
  Index count, elements;
  DRAW;
  uint first_group;
} END_ARGUMENTS;

#if LAW == INTEGERS
Real sample_of(uint high, uint low) {
  const uint64_t bits = packUint2x32(uvec2(low, high)), range = uint64_t(args.second - args.first) + 1;
  return args.first + Real(range == 0 ? bits : bits % range);
}
#else
// In [0, 1), with as many bits as the type holds.
Real unit_of(uint high, uint low) {
  return REAL == F32 ? Real(high >> 8) / 16777216 : (Real(high) + Real(low >> 11) / 2097152) / 65536 / 65536;
}
#endif

#if LAW == UNIFORM
// Rounding cannot pass a value that the target holds. To round here and look would fail, as a driver may drop a
// conversion and its inverse.
Real sample_of(uint high, uint low) {
  precise const Real value = args.first + unit_of(high, low) * (args.second - args.first);
  return clamp(value, args.least, args.most);
}
#endif

void main() {
  if (OWN_ITEM >= args.count) return;
  const uvec4 high = DRAW_WORDS(0), low = REAL == F32 ? uvec4(0) : DRAW_WORDS(1);
  Real values[4];
#if LAW == NORMAL
  // Box and Muller's pairs.
  [[unroll]] for (int i = 0; i < 4; i += 2) {
    const Real radius = math_sqrt(-2 * math_log(1 - unit_of(high[i], low[i])));
    const Real angle = 8 * math_atan(Real(1)) * unit_of(high[i + 1], low[i + 1]);
    precise const Real2 pair = args.first + args.second * radius * Real2(math_cos(angle), math_sin(angle));
    values[i] = pair.x;
    values[i + 1] = pair.y;
  }
#else
  [[unroll]] for (int i = 0; i < 4; ++i) values[i] = sample_of(high[i], low[i]);
#endif
  const Index first = 4 * OWN_ITEM, valid = args.elements - first;
  WRITE_FOUR(TARGET, args.target, first, valid, values)
}
