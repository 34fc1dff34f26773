// Counts the elements that are not as they should be. It checks them AGAINST the EXPECTED results, within a tolerance;
// the RANDOM_INPUTS that fill.comp wrote; or SEED_WORDS, which all hold `seed`.
//
// Among inputs with outliers, `plain` has the expected results without those, which count `scale` times. Where the two
// differ, an outlier is in the result's window, and the tolerance grows with it, at least `growth` times.

#include "verify/elements.glsl"

layout(buffer_reference, buffer_reference_align = 4) buffer Report {
  uint failures;
  uint worst_error;  // the bits of the largest error, in tolerances
};

layout(push_constant) uniform Arguments {
  Address data, expected, plain, report;
  uint count, seed, first_group;
  float absolute, relative, scale, growth, centre, radius, share, level, step;
} args;

const uint kInfinity = 0x7f800000u, kOne = 0x3f800000u, kPoison = POISON;

// On the bits, so that no floating-point mode can hide a NaN.
#if REAL == F64
bool is_nan(Real value) { return (unpackDouble2x32(value).y & 0x7fffffffu) > 0x7ff00000u; }
#elif REAL == F32
bool is_nan(Real value) { return (floatBitsToUint(value) & 0x7fffffffu) > kInfinity; }
#endif

// As bits, whose order is that of the values.
uint error_of(uint i) {
  const Address at = advance(args.data, i, SIZE_DATA);
  const uvec4 element = load_bytes(at, SIZE_DATA, SIZE_DATA);
#if AGAINST == SEED_WORDS
  return element.x == bitfieldExtract(args.seed, 8 * int(misalignment(at, 4)), 8 * SIZE_DATA) ? 0 : kInfinity;
#elif AGAINST == RANDOM_INPUTS
  return element == random_element(args.seed + i, args.centre, args.radius, args.share, args.level, args.step) ? 0 : kInfinity;
#elif REAL != F32 && REAL != F64
  return element == load_bytes(advance(args.expected, i, SIZE_DATA), SIZE_DATA, SIZE_DATA) ? 0 : kInfinity;
#else
  const uvec4 expected = load_bytes(advance(args.expected, i, REAL_SIZE), REAL_SIZE, REAL_SIZE);
  const Real actual = FROM_DATA(element, 0), wanted = FROM_REAL(expected, 0);
  const uvec4 plain = load_bytes(advance(args.plain, i, REAL_SIZE), REAL_SIZE, REAL_SIZE);
  const Real unmoved = FROM_REAL(plain, 0) * args.scale;
  const bool is_moved = is_nan(wanted) || wanted != unmoved;
  if (args.growth > 1 && (is_nan(wanted) || isinf(wanted))) return 0;  // an outlier was too much for the reference
  if (element[SIZE_DATA / 8] == bitfieldExtract(kPoison, 0, 8 * min(SIZE_DATA, 4))) return kInfinity;  // never written
  if (is_nan(actual) || is_nan(wanted)) return is_nan(actual) && is_nan(wanted) ? 0 : kInfinity;
  // A result near the end of a narrow dtype's range may round to infinity.
  uvec4 rounded = uvec4(0);
  PUT_DATA(rounded, 0, 1, wanted);
  if (isinf(actual) || isinf(wanted)) return element == rounded ? 0 : kInfinity;
  if (actual == wanted) return 0;
  const Real size = is_moved ? max(Real(args.scale * args.growth), abs(wanted - unmoved)) : args.scale;
  return min(floatBitsToUint(float(abs(actual - wanted) / (args.absolute * size + args.relative * abs(wanted)))), kInfinity);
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
