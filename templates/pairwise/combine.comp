// Joins the states of a row's splits, in order. A thread for each row.

#include "pairwise/operands.glsl"
#include "pairwise/state.glsl"

void main() {
  const Index row = Index(args.first_group + gl_WorkGroupID.x) * THREADS + int(gl_LocalInvocationID.x);
  if (row >= args.batch * args.m) return;
  State state = empty_state();
  for (uint split = 0; split < SPLIT; ++split) add_stored_state(state, split, row);
  finish(state, position_of(row / args.m), row % args.m);
}
