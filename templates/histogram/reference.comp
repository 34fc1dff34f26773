// What candidates are compared with: a thread for each element, which adds one to a sum in memory.

#include "histogram/bins.glsl"

void main() {
  const uint bin = bin_of(READ(ELEMENTS, args.elements, min(OWN_ITEM, args.count - 1)));
  if (OWN_ITEM < args.count && bin != kNoBin) add_to_sum(bin, 1);
}
