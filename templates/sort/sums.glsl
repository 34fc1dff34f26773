// A scan over the workgroup, four terms to a step.

shared uint running_sums[2][THREADS];

// The sum of the threads before this one. A barrier must come before it is called again.
uint sum_before(int thread, uint own) {
  uint sum = own;
  [[unroll]] for (int step = 0; step < (THREADS > 256 ? 5 : THREADS > 64 ? 4 : 3); ++step) {
    running_sums[step % 2][thread] = sum;
    barrier();
    [[unroll]] for (int term = 1; term < 4; ++term) {
      const int other = thread - (term << 2 * step);
      if (other >= 0) sum += running_sums[step % 2][other];
    }
  }
  return sum - own;
}
