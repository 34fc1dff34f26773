// A thread sends ITEMS numbers through the network side by side. The few that land on spare cells go on one by one.

#include "permutation/network.glsl"

shared uvec4 keys[kRounds];

void main() {
  const uint thread = gl_LocalInvocationID.x;
  if (thread < kRounds) keys[thread] = key_of(thread);
  barrier();
  const Index first = OWN_GROUP * (THREADS * ITEMS) + int(thread);
  uvec2 cells[ITEMS];
  [[unroll]] for (int i = 0; i < ITEMS; ++i) cells[i] = cell_of(min(first + i * THREADS, args.count - 1));
  for (uint turn = 0; turn < kRounds; ++turn) {
    [[unroll]] for (int i = 0; i < ITEMS; ++i) cells[i] = rotated(cells[i], keys[turn]);
  }
  [[unroll]] for (int i = 0; i < ITEMS; ++i) {
    while (number_of(cells[i]) >= args.count) {
      [[dont_unroll]] for (uint turn = 0; turn < kRounds; ++turn) cells[i] = rotated(cells[i], keys[turn]);
    }
    if (first + i * THREADS < args.count) WRITE(TARGET, args.target, first + i * THREADS, number_of(cells[i]))
  }
}
