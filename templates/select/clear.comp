// Zeroes the tallies of more rows than the runtime's counters hold.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address tallies;
  Index tally_words;
  uint first_group;
} END_ARGUMENTS;

void main() {
  if (OWN_ITEM < args.tally_words) Store4(element_at(args.tallies, OWN_ITEM, 4)).at[0] = 0;
}
