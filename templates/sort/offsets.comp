// Leaves each chunk the counts of the row's earlier ones, and the row its totals. A thread takes one digit of a batch of
// chunks, and a workgroup all the batches of some digits.

#include "sort/digits.glsl"

const int kWidth = THREADS / BATCHES, kParts = DIGITS / kWidth;

shared uint batch_sums[BATCHES][kWidth];

void main() {
  const int column = int(gl_LocalInvocationID.x % kWidth), batch = int(gl_LocalInvocationID.x / kWidth);
  const int digit = int(OWN_GROUP % kParts) * kWidth + column, first = batch * BATCH;
  const Index row = OWN_GROUP / kParts;
  uint counts[BATCH], own = 0, before = 0;
  [[unroll]] for (int i = 0; i < BATCH; ++i) counts[i] = Load4(counts_at(row, min(Index(first + i), args.chunks - 1))).at[digit];
  [[unroll]] for (int i = 0; i < BATCH; ++i) own += first + i < args.chunks ? counts[i] : 0;
  batch_sums[batch][column] = own;
  barrier();
  [[unroll]] for (int other = 0; other < BATCHES; ++other) before += other < batch ? batch_sums[other][column] : 0;
  if (batch == BATCHES - 1) Store4(totals_at(row)).at[digit] = before + own;
  [[unroll]] for (int i = 0; i < BATCH; ++i) {
    if (first + i < args.chunks) Store4(counts_at(row, first + i)).at[digit] = before;
    before += counts[i];
  }
}
