// What candidates are compared with: a workgroup for each tensor, whose threads take it in blocks.

#include "list_reduce/kinds.glsl"

shared Real states[THREADS];

void main() {
  const int tensor = int(OWN_GROUP), thread = int(gl_LocalInvocationID.x), kBlock = 512;
  const Index end = args.lengths[tensor];
  Real state = identity();
  for (Index first = thread; first < end; first += kBlock * THREADS) {
    Real block = identity();
    for (Index i = first; i < min(first + kBlock * THREADS, end); i += THREADS) {
      block = combine(block, term_of(READ(INPUTS, args.inputs[tensor], i)));
    }
    state = combine(state, block);
  }
  states[thread] = state;
  barrier();
  if (thread > 0) return;
  for (int i = 1; i < THREADS; ++i) state = combine(state, states[i]);
  WRITE(TARGET, args.target, tensor, result_of(state))
}
