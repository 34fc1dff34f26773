// A thread for each bin. Before the elements are counted it clears the sum, and afterwards it stores that as a result.

#include "histogram/bins.glsl"

void main() {
  const uint bin = min(uint(OWN_ITEM), args.bins - 1);
  if (OWN_ITEM != Index(bin)) return;
#if STORES
  WRITE(COUNTS, args.counts, OWN_ITEM, sum_of(bin))
#endif
  if (CLEARS == 1) clear_sum(bin);
}
