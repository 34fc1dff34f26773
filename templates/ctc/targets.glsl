// A target of L labels has 2L + 1 states, with blanks in the even ones. Lengths are clamped to what the tensors hold.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "math/exponential.glsl"

BEGIN_ARGUMENTS {
  Address log_probs, input_lengths, losses, OWN_ADDRESSES;
#if READS_TARGETS
  Address targets, target_lengths, target_starts;
  Index target_count, target_pitch;
#endif
  Index strides[3];
  int steps, batch, classes, states, blank;
  uint first_group;
  OWN_NUMBERS
} END_ARGUMENTS;

#if REPORTS
#include "common/faults.glsl"
#endif

#define IMPOSSIBLE Real(uintBitsToFloat(0xff800000u))

Real add_logarithms(Real one, Real two, Real three) {
  const Real most = max(max(one, two), three), base = most == IMPOSSIBLE ? 0 : most;
  return math_log(math_exp(one - base) + math_exp(two - base) + math_exp(three - base)) + base;
}

int read_int(Address first, Index offset) { return int(Load4(element_at(first, offset, 4)).at[0]); }
void write_int(Address first, Index offset, int value) { Store4(element_at(first, offset, 4)).at[0] = uint(value); }

int duration_of(Index sequence) { return clamp(read_int(args.input_lengths, sequence), 0, args.steps); }

#if READS_TARGETS
struct Target {
  Index start;
  int labels;
};

Target target_of(Index sequence) {
  const Index given = HAS_TARGET_STARTS == 1 ? Index(read_int(args.target_starts, sequence)) : sequence * args.target_pitch;
  const Index start = clamp(given, Index(0), args.target_count);
  return Target(start, int(clamp(Index(read_int(args.target_lengths, sequence)), Index(0), min(Index(args.states / 2), args.target_count - start))));
}

// A label that is no class counts as the blank.
int label_of(Target target, int state) {
  if (state % 2 == 0) return args.blank;
  const Index at = target.start + state / 2;
  const uvec2 words = SIZE_TARGETS == 8 ? read_long(args.targets, at) : words_of(Index(read_int(args.targets, at)));
  if (words.y == 0 && words.x < uint(args.classes)) return int(words.x);
#if REPORTS
  report(words, Index(args.classes));
#endif
  return args.blank;
}
#endif
