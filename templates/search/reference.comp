// What candidates are compared with: a thread for each value.

#include "search/operands.glsl"

void main() {
  const Index at = min(OWN_ITEM, args.count - 1), row_start = at / args.width * args.row_length;
  const Real value = READ(VALUES, args.values, at);
  Index low = 0, high = args.row_length;
  bool has_met = false;
  while (low < high) {
    const Index middle = min(low + (high - low) / 2, args.row_length - 1);
    const Real probe = READ(SORTED, args.sorted, row_start + middle);
    if (probe == value) has_met = true;
    if (goes_right(probe, value)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (OWN_ITEM < args.count) WRITE(FOUND, args.found, at, RESULT(low, has_met))
}
