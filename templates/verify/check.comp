// Counts the elements that are not as they should be. AGAINST is 0 for expected results within a tolerance,
// 1 for the values that fill.comp wrote, and 2 for words that hold `seed`.

#include "verify/elements.glsl"

layout(buffer_reference, buffer_reference_align = 4) buffer Report {
  uint failures;
  uint worst_error;  // the bits of the largest error, in tolerances
};

layout(push_constant) uniform Arguments {
  Address data, expected, report;
  uint count, seed, first_group;
  float absolute, relative;
} args;

const uint kInfinity = 0x7f800000u, kOne = 0x3f800000u;

// As bits, whose order is that of the values, so that no floating-point mode can hide a NaN.
uint error_of(uint i) {
#if AGAINST == 0
  const float actual = load_element(args.data, i, DTYPE), wanted = load_element(args.expected, i, F32);
  if ((floatBitsToUint(actual) & kInfinity) == kInfinity) return kInfinity;
  return min(floatBitsToUint(abs(actual - wanted) / (args.absolute + args.relative * abs(wanted))), kInfinity);
#else
  return load_bits(args.data, i, DTYPE) == (AGAINST == 1 ? random_bits(args.seed + i) : args.seed) ? 0 : kInfinity;
#endif
}

void main() {
  uint failures = 0, worst = 0;
  FOR_EACH_ELEMENT(i) {
    const uint error = error_of(i);
    failures += uint(error > kOne);
    worst = max(worst, error);
  }
  Report report = Report(args.report);
  if (failures > 0) atomicAdd(report.failures, failures);
  if (worst > report.worst_error) atomicMax(report.worst_error, worst);
}
