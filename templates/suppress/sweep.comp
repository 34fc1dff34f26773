// One workgroup decides the band, a tile of THREADS boxes at a time.
//
// Within a tile, all boxes keep asking whether a kept one covers them, until no answer changes. After n rounds the first n
// are right, and most tiles settle in a few, as chains of boxes that each cover the next are short.

#include "suppress/band.glsl"

const int kWords = THREADS / 32;

shared uint is_kept[BAND / 32];
shared int last_change;  // the round

void main() {
  const int thread = int(gl_LocalInvocationID.x);
  int count = kept_so_far(), rounds = 0;
  for (int i = thread; i < BAND / 32; i += THREADS) is_kept[i] = 0;
  if (thread == 0) last_change = 0;
  barrier();

  for (int first_word = 0; 32 * first_word < BOX_COUNT; first_word += kWords) {
    const int own = 32 * first_word + thread;
    const uvec2 position = position_of(own);
    uint near[kWords], beaten = own >= BOX_COUNT ? 1 : args.turn == 0 ? 0 : Words(args.is_beaten).at[own];
    // The words after a box's own were not written.
    [[unroll]] for (int i = 0; i < kWords; ++i) near[i] = Load4(args.overlaps).at[(first_word + i) * BAND + own];
    [[unroll]] for (int i = 0; i < kWords; ++i) near[i] = i <= thread / 32 ? near[i] : 0;
    for (int word = 0; word < first_word; word += kWords) {
      [[unroll]] for (int i = 0; i < kWords; ++i) beaten |= Load4(args.overlaps).at[(word + i) * BAND + own] & is_kept[word + i];
    }
    Words(args.is_beaten).at[own] = 0;

    bool stays = false;
    do {
      uint covering = beaten;
      [[unroll]] for (int i = 0; i < kWords; ++i) covering |= near[i] & is_kept[first_word + i];
      ++rounds;
      barrier();
      if (stays != (covering == 0)) {
        stays = !stays;
        atomicXor(is_kept[own / 32], 1u << own % 32);
        last_change = rounds;
      }
      barrier();
    } while (last_change == rounds);

    int rank = count + bitCount(is_kept[own / 32] & (1u << own % 32) - 1);
    [[unroll]] for (int i = 0; i < kWords; ++i) {
      rank += i < thread / 32 ? bitCount(is_kept[first_word + i]) : 0;
      count += bitCount(is_kept[first_word + i]);
    }
    if (stays) write_long(args.kept, rank, position);
    if (stays && HAS_SURVIVORS == 1) SURVIVOR(rank) = box_at(position);
  }
  if (thread < 2) Words(args.kept_count).at[thread] = thread == 0 ? count : 0;
}
