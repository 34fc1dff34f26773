// Counts the digits of a chunk, and leaves each of its tiles the counts of the earlier ones. Neighbouring threads count in
// different copies, as few digits may take most of the elements.

#include "sort/digits.glsl"

const int kCopies = 4;

shared uint tallies[DIGITS * kCopies];

uint digit_at(Index row, Index position) {
  if (FROM_RECORDS == 0) return digit_of(read_record(row, position));
  return digit_in_word(Load4(word_at(args.earlier, digit_word(), row, position)).at[0]);
}

void write_tallies(Address target) {
  barrier();
  for (int digit = int(gl_LocalInvocationID.x); digit < DIGITS; digit += THREADS) {
    uint count = 0;
    [[unroll]] for (int copy = 0; copy < kCopies; ++copy) count += tallies[digit * kCopies + copy];
    Store4(target).at[digit] = count;
  }
}

void main() {
  const int thread = int(gl_LocalInvocationID.x);
  Index row, chunk;
  find_chunk(args.chunks, row, chunk);
  for (int i = thread; i < DIGITS * kCopies; i += THREADS) tallies[i] = 0;
  const Index end = min((chunk + 1) * args.chunk_tiles, args.tiles);
  [[dont_unroll]] for (Index tile = chunk * args.chunk_tiles; tile < end; ++tile) {
    const int size = int(min(args.row_length - tile * PLANE, Index(PLANE)));
    uint digits[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; ++i) digits[i] = digit_at(row, tile * PLANE + min(thread + i * THREADS, size - 1));
    if (IS_CHUNKED == 1) write_tallies(tile_counts_at(row, tile));
    barrier();
    [[unroll]] for (int i = 0; i < ITEMS; ++i) {
      if (thread + i * THREADS < size) atomicAdd(tallies[digits[i] * kCopies + thread % kCopies], 1);
    }
  }
  write_tallies(counts_at(row, chunk));
}
