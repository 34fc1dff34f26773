// Empties the cells' ranges.

#define OWN_ARGUMENTS Address ranges
#include "sample/cells.glsl"

void main() {
  if (OWN_ITEM < args.count) RANGE_OF(OWN_ITEM) = Range(0);
}
