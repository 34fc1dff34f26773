// Combines a value of each thread, in a fixed order. It needs the type `Folded`, and `combine` for two of those.

shared Folded folded[THREADS];

// Only the first thread gets the result.
Folded fold_group(Folded value) {
  const int thread = int(gl_LocalInvocationID.x);
  folded[thread] = value;
  [[unroll]] for (int left = THREADS; left > 1; left /= 8) {
    const int next = max(left / 8, 1);
    barrier();
    if (thread >= next) continue;
    [[unroll]] for (int i = 1; i < 8; ++i) {
      if (i < left) value = combine(value, folded[thread + i * next]);
    }
    folded[thread] = value;
  }
  return value;
}
