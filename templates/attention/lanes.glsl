// Sums over the LANES neighbouring threads that share a row. Without SHUFFLE, the whole workgroup must take part.

#if SHUFFLE
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#define THREAD (gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID)

float sum_lanes(float value) {
  [[unroll]] for (uint i = 0; i < 7; ++i) {
    if (1u << i < LANES) value += subgroupShuffleXor(value, 1u << i);
  }
  return value;
}
#else
#define THREAD gl_LocalInvocationIndex
shared float terms[THREADS];

float sum_lanes(float value) {
  if (LANES == 1) return value;
  terms[THREAD] = value;
  barrier();
  float sum = 0;
  // Eight at a time, as a compiler may load all the terms of an unrolled loop into registers first.
  [[dont_unroll]] for (uint first = 0; first < LANES; first += 8) {
    [[unroll]] for (uint i = 0; i < (LANES < 8 ? LANES : 8); ++i) sum += terms[THREAD / LANES * LANES + first + i];
  }
  barrier();
  return sum;
}
#endif
