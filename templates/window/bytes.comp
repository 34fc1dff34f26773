// A thread has one byte of the target. Its offsets are those in the target, the source and the filters.

#define STRIDE_SETS 3
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address source, filters, target;
  Index count, taps, inputs, stride, numbers[NUMBERS + 1];
  int fraction_bits;
  uint first_group;
} END_ARGUMENTS;

void main() {
  Index index = OWN_ITEM;
  if (index >= args.count) return;
  Offsets offsets = no_offsets();
  WALK
  const Index first = clamp(Index(READ(FILTERS, args.filters, offsets[2])), -args.taps, args.inputs);
  int sum = 1 << args.fraction_bits - 1;
  for (Index tap = 0; tap < args.taps; ++tap) {
    const Index pixel = clamp(first + tap, Index(0), args.inputs - 1);
    sum += READ(FILTERS, args.filters, offsets[2] + 1 + tap) * READ(SOURCE, args.source, offsets[1] + pixel * args.stride);
  }
  WRITE(TARGET, args.target, offsets[0], clamp(sum >> args.fraction_bits, 0, 255))
}
