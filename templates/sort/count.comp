// Counts the digits of a chunk. Neighbouring threads count in different copies, as few digits may take most of the elements.

#include "sort/digits.glsl"

const int kCopies = 4, kLoads = 8;

shared uint tallies[DIGITS * kCopies];

uint digit_at(Index row, Index position) {
  if (FROM_RECORDS == 0) return digit_of(read_record(row, position));
  return digit_in_word(Load4(word_at(args.earlier, digit_word(), row, position)).at[0]);
}

void main() {
  const int thread = int(gl_LocalInvocationID.x);
  Index row, chunk;
  find_chunk(args.chunks, row, chunk);
  for (int i = thread; i < DIGITS * kCopies; i += THREADS) tallies[i] = 0;
  barrier();
  const Index end = min((chunk + 1) * args.chunk_length, args.row_length);
  [[dont_unroll]] for (Index first = chunk * args.chunk_length + thread; first < end; first += kLoads * THREADS) {
    uint digits[kLoads];
    [[unroll]] for (int i = 0; i < kLoads; ++i) digits[i] = digit_at(row, min(first + i * THREADS, end - 1));
    [[unroll]] for (int i = 0; i < kLoads; ++i) {
      if (first + i * THREADS < end) atomicAdd(tallies[digits[i] * kCopies + thread % kCopies], 1);
    }
  }
  barrier();
  for (int digit = thread; digit < DIGITS; digit += THREADS) {
    uint count = 0;
    [[unroll]] for (int copy = 0; copy < kCopies; ++copy) count += tallies[digit * kCopies + copy];
    Store4(counts_at(row, chunk)).at[digit] = count;
  }
}
