// One step of a search: counting the next digit in BINS words of the pool, and picking the bin of the rank. The word after
// the bins counts NaNs.

#include "select/search.glsl"
#include "sort/pool.glsl"
#include "sort/sums.glsl"

shared uvec3 chosen;  // a bin, the records before it, and those in it

// A digit lies within one word.
uint digit_word(Search search) { return (search.open - 1) / 32; }
uint digit_shift(Search search) { return uint(max(int(search.open - 32 * digit_word(search)) - BIN_BITS, 0)); }

void count_digits(Search search, bool is_first, Index row, Index start, Index end) {
  const int thread = int(gl_LocalInvocationID.x);
  for (int bin = thread; bin <= BINS; bin += THREADS) pool[bin] = 0;
  barrier();
  const uint word = digit_word(search), shift = digit_shift(search), mask = (1u << search.open - 32 * word - shift) - 1;
  uint nans = 0;
  [[dont_unroll]] for (Index first = start + thread; first < end; first += LOADS * THREADS) {
    Record records[LOADS];
    [[unroll]] for (int i = 0; i < LOADS; ++i) records[i] = read_record(row, min(first + i * THREADS, end - 1));
    [[unroll]] for (int i = 0; i < LOADS; ++i) {
      const bool exists = first + i * THREADS < end, matches = has_prefix(search, records[i]);
      const uint bits = WORDS == 1 || word == 0 ? records[i].x : WORDS == 2 || word == 1 ? records[i].y : records[i].z;
      if (exists && matches) atomicAdd(pool[bits >> shift & mask], 1);
      if (FOLLOWS_NANS) nans += uint(exists) & uint(holds_nan(records[i]));
    }
  }
  if (is_first && nans > 0) atomicAdd(pool[BINS], nans);
  barrier();
}

Search narrowed(Search search, bool is_first) {
  const int kOwn = BINS / THREADS, thread = int(gl_LocalInvocationID.x);
  if (FOLLOWS_NANS && is_first) search.rank = middle_rank(uint(args.row_length) - pool[BINS]);
  uint own = 0;
  // Each thread starts at another of its bins, and so in another bank.
  [[unroll]] for (int i = 0; i < kOwn; ++i) own += pool[thread * kOwn + (i + thread * kOwn / 32 & kOwn - 1)];
  uint before = search.before + sum_before(thread, own);
  if (search.rank - before < own) {
    int bin = thread * kOwn;
    for (; bin < (thread + 1) * kOwn - 1 && before + pool[bin] <= search.rank; ++bin) before += pool[bin];
    chosen = uvec3(bin, before, pool[bin]);
  }
  barrier();
  const uint word = digit_word(search), shift = digit_shift(search);
  search.prefix |= Record(equal(uvec3(word), uvec3(0, 1, 2))) * (chosen.x << shift);
  search.open = word == 1 && shift == 0 ? args.position_bits : 32 * word + shift;
  search.before = chosen.y;
  search.found = chosen.z + (KIND == TOP ? chosen.y : 0);
  return search;
}
