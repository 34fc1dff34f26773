// start + i * increment, into dense memory.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address target;
  Real start, increment;
  Index count;
  uint first_group;
} END_ARGUMENTS;

void main() {
  if (OWN_ITEM >= args.count) return;
  precise const Real value = args.start + Real(OWN_ITEM) * args.increment;
  WRITE(TARGET, args.target, OWN_ITEM, value)
}
