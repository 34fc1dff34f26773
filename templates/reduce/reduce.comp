// Reduces rows; reduce/walk.glsl has the hierarchy. A row that is split leaves a PARTIAL State for each split. Either a
// second pass gathers those, or with ARRIVE the workgroup that ends last does, which saves a dispatch and its barrier.
// No workgroup ever waits for another.

#include "reduce/walk.glsl"
#include "reduce/fold.glsl"
#include "reduce/lanes.glsl"

#if PARTIAL && ARRIVE
shared bool is_last;

bool arrives_last() {
  if (lane == 0) memoryBarrierBuffer();
  barrier();
  if (thread == 0) {
    is_last = atomicAdd(Shared(args.counters).at[unit_group], 1) == args.splits - 1;
    if (is_last) Shared(args.counters).at[unit_group] = 0;
  }
  barrier();
  if (is_last) memoryBarrierBuffer();
  return is_last;
}
#endif

void main() {
  find_work(args.first_group + gl_WorkGroupID.x);
  const Unit unit = find_unit(unit_group);
#if IS_SPLIT && !PARTIAL
  store_unit_results(unit, gather_partials(args.splits));
#else
  Tile chunks;
  States states = combine_lanes(fold_tiles(unit, chunks));
#if !PARTIAL
  store_unit_results(unit, states);
#else
  if (lane == 0) put_partial(split, states);
#if ARRIVE
  if (arrives_last()) {
    states = gather_partials(args.splits);
    store_unit_results(unit, states);
    if (FORM != REDUCE && lane == 0) put_partial(0, states);  // for the pass that applies it
  }
#endif
#endif
#endif
}
