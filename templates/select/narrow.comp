// One step of the search in a long row. Each workgroup adds its chunk's counts to the row's tallies: the bins, the NaNs,
// and the workgroups that have finished. The last to finish picks the bin, and leaves the tallies at zero.

#define OWN_ARGUMENTS Address searches, tallies; Index chunks, chunk_length
#include "sort/records.glsl"
#include "select/bins.glsl"

layout(buffer_reference, buffer_reference_align = 4) coherent buffer Tallies { uint at[]; };

shared bool is_last;

void main() {
  const int thread = int(gl_LocalInvocationID.x);
  Index row, chunk;
  find_chunk(args.chunks, row, chunk);
  Search search = first_search(uint(args.row_length));
  if (IS_FIRST == 0) search = load_search(args.searches, row);
  if (IS_FIRST == 0 && search.found <= uint(args.pitch)) return;
  count_digits(search, IS_FIRST == 1, row, chunk * args.chunk_length, min((chunk + 1) * args.chunk_length, args.row_length));

  Tallies tallies = Tallies(element_at(args.tallies, row, 4 * (BINS + 2)));
  for (int bin = thread; bin <= BINS; bin += THREADS) {
    if (pool[bin] > 0) atomicAdd(tallies.at[bin], pool[bin]);
  }
  memoryBarrierBuffer();
  barrier();
  if (thread == 0) is_last = atomicAdd(tallies.at[BINS + 1], 1) == uint(args.chunks) - 1;
  barrier();
  if (!is_last) return;
  memoryBarrierBuffer();

  uint counts[BINS / THREADS];
  [[unroll]] for (int i = 0; i < BINS / THREADS; ++i) counts[i] = tallies.at[thread + i * THREADS];
  [[unroll]] for (int i = 0; i < BINS / THREADS; ++i) {
    pool[thread + i * THREADS] = counts[i];
    tallies.at[thread + i * THREADS] = 0;
  }
  if (thread == 0) {
    pool[BINS] = tallies.at[BINS];
    tallies.at[BINS] = 0;
    tallies.at[BINS + 1] = 0;
  }
  barrier();
  search = narrowed(search, IS_FIRST == 1);
  if (thread == 0) store_search(args.searches, row, search);
}
