// A thread takes one digit of a batch of chunks. It leaves each chunk the count of the batch's earlier ones, and the total.

#include "sort/digits.glsl"

void main() {
  const int kParts = DIGITS / THREADS;
  const Index row = OWN_GROUP / kParts / batches(), batch = OWN_GROUP / kParts % batches();
  const int digit = int(OWN_GROUP % kParts) * THREADS + int(gl_LocalInvocationID.x);
  uint counts[BATCH], total = 0;
  [[unroll]] for (int i = 0; i < BATCH; ++i) counts[i] = Load4(counts_at(row, min(batch * BATCH + i, args.chunks - 1))).at[digit];
  [[unroll]] for (int i = 0; i < BATCH; ++i) {
    if (batch * BATCH + i < args.chunks) {
      Store4(counts_at(row, batch * BATCH + i)).at[digit] = total;
      total += counts[i];
    }
  }
  Store4(totals_at(row, batch)).at[digit] = total;
}
