// Joins the totals that scatter/tiles.comp left for each split, in a fixed order. A workgroup has JOINED_CELLS cells.

#define OWN_ARGUMENTS Address partials; Index cells, splits, places_reciprocal;
#include "scatter/operands.glsl"

const int kSharers = THREADS / JOINED_CELLS, kLoads = 4;
shared Total totals[THREADS];

void main() {
  const int thread = int(gl_LocalInvocationID.x), sharer = thread / JOINED_CELLS;
  const Index cell = OWN_GROUP * JOINED_CELLS + thread % JOINED_CELLS;
  Total total = Total(identity(), 0);
  for (Index first = sharer; first < args.splits; first += kLoads * kSharers) {
    Total parts[kLoads];
    [[unroll]] for (int i = 0; i < kLoads; ++i) {
      parts[i] = TOTAL_AT(args.partials, min(first + i * kSharers, args.splits - 1) * args.cells + min(cell, args.cells - 1));
    }
    [[unroll]] for (int i = 0; i < kLoads; ++i) if (first + i * kSharers < args.splits) total = join(total, parts[i]);
  }
  [[unroll]] for (int left = kSharers / 2; left > 0; left /= 2) {
    if (sharer >= left && sharer < 2 * left) totals[thread] = total;
    barrier();
    if (sharer < left) total = join(total, totals[thread + left * JOINED_CELLS]);
  }
  if (sharer == 0 && cell < args.cells) store_result(numbered_result(cell, args.places_reciprocal, total));
}
