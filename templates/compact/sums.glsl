// A running sum over the threads of a workgroup. Each SHUFFLE of them are a subgroup.

#if SHUFFLE > 1
#define THREAD int(gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID)
#else
#define THREAD int(gl_LocalInvocationID.x)
#endif

shared uint shares[THREADS / SHUFFLE];

// Returns the sum of the threads before this one. It begins with a barrier.
uint sum_before(uint own, out uint total) {
  uint sum = own;
  barrier();
#if SHUFFLE > 1
  const int lane = int(gl_SubgroupInvocationID);
  [[unroll]] for (int step = 0; step < findMSB(SHUFFLE); ++step) {
    sum += mix(0u, subgroupShuffle(sum, max(lane - (1 << step), 0)), lane >= 1 << step);
  }
  if (lane == SHUFFLE - 1) shares[gl_SubgroupID] = sum;
  barrier();
  total = 0;
  [[unroll]] for (uint share = 0; share < THREADS / SHUFFLE; ++share) {
    sum += mix(0u, total, share == gl_SubgroupID);
    total += shares[share];
  }
#else
  shares[THREAD] = sum;
  barrier();
  for (int reach = 1; reach < THREADS; reach *= 2) {
    sum += mix(0u, shares[max(THREAD - reach, 0)], THREAD >= reach);
    barrier();
    shares[THREAD] = sum;
    barrier();
  }
  total = shares[THREADS - 1];
#endif
  return sum - own;
}
