// The bins that are too long for one thread. A workgroup has `team_chunks` chunks of a region, and its threads share each
// such bin. Most regions have none.

#define OWN_ARGUMENTS Address image, values, indices; Index team_chunks
#define THREAD_CHUNKS 1
#define CHUNK_STEP 1
#include "region/pooling.glsl"

// It is below the other pass's limit, so that no difference in rounding can leave a bin to neither.
const float kLong = 0.75 * MOST_SERIAL;

shared Real4 shared_results[THREADS];
#if POOLING == MAXIMUM
shared ivec4 shared_winners[THREADS];
#endif

// Into thread 0. A slot is written only once, so one barrier for each halving is enough.
void combine_threads(int thread) {
  barrier();
  [[unroll]] for (int round = 1; round <= findMSB(THREADS); ++round) {
    const int left = THREADS >> round;
    if (thread >= left && thread < 2 * left) {
      shared_results[thread] = results[0];
#if POOLING == MAXIMUM
      shared_winners[thread] = winners[0];
#endif
    }
    barrier();
    if (thread < left) {
      const Real4 other = shared_results[thread + left];
#if POOLING == MAXIMUM
      const ivec4 places = shared_winners[thread + left];
      const bvec4 wins = mix(greaterThan(other, results[0]), lessThan(places, winners[0]), equal(other, results[0]));
      results[0] = mix(results[0], other, wins);
      winners[0] = mix(winners[0], places, wins);
#else
      results[0] += other;
#endif
    }
  }
}

void main() {
  const Index region = OWN_GROUP % args.regions, start = OWN_GROUP / args.regions * args.team_chunks;
  const int thread = int(gl_LocalInvocationID.x), image = image_of(region);
  if (image < 0) return;
  across = extent_of(region, 0);
  down = extent_of(region, 1);
  float widest = 0;
  for (int x = 0; x < args.bins[0]; ++x) widest = max(widest, count_of(steps_of(across, x, args.sizes[0])));

  for (ivec2 bin = ivec2(0); bin.y < args.bins[1]; ++bin.y) {
    const ivec2 rows = steps_of(down, bin.y, args.sizes[1]);
    if (widest * count_of(rows) <= kLong) continue;
    for (bin.x = 0; bin.x < args.bins[0]; ++bin.x) {
      const ivec2 columns = steps_of(across, bin.x, args.sizes[0]);
      if (count_of(columns) * count_of(rows) <= kLong) continue;
      const int bits = findMSB(min(columns.y - columns.x, THREADS));
      source = IMAGE_OFFSET(image, bin);
      for (first_chunk = start; first_chunk < min(start + args.team_chunks, LAST_CHUNK + 1); ++first_chunk) {
        pool(bin, columns, rows, ivec2(thread & (1 << bits) - 1, thread >> bits), ivec2(1 << bits, THREADS >> bits));
        combine_threads(thread);
        if (thread == 0) store_bin(region, bin, bin_factor(columns, rows));
      }
    }
  }
}
