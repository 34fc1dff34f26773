// Each sample's loss. The BACKWARD pass writes each sample's gradient to a table of zeros.

#define SUMS 0
#include "loss/likelihood.glsl"

void main() {
  if (PASS == FORWARD && HAS_TOTAL == 1 && OWN_ITEM == 0) WRITE(TOTAL, args.total, 0, Real(0))
  if (OWN_ITEM >= args.count) return;
  Index in_table, in_values;
  Real weight;
  const bool counts = find_sample(OWN_ITEM, in_table, in_values, weight);
#if PASS == FORWARD
  const Real loss = counts ? loss_at(in_table, weight) : 0;
  WRITE(VALUES, args.values, in_values, loss)
#elif HAS_TABLE
  const Real slope = -READ(VALUES, args.values, in_values) * weight;
  if (counts) WRITE(TABLE, args.table, in_table, (IS_MEAN == 1 ? math_div(slope, READ(TOTAL, args.total, 0)) : slope))
#endif
}
