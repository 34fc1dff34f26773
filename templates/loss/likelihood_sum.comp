// Adds the samples' losses and their weights. To WEIGH is to give the second sum alone.

#define SUMS 1
#include "loss/likelihood.glsl"

Real2 terms_of(Index item) {
  Index in_table, in_values;
  Real weight;
  if (!find_sample(item, in_table, in_values, weight)) return Real2(0);
  return Real2(PASS == WEIGH ? weight : loss_at(in_table, weight), weight);
}

void finish(Real2 sums) {
  WRITE(VALUES, args.values, 0, (IS_MEAN == 1 ? math_div(sums.x, sums.y) : sums.x))
  if (HAS_TOTAL == 1) WRITE(TOTAL, args.total, 0, sums.y)
}

#include "loss/sums.glsl"
