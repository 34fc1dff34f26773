// Sorts the entries into the bins of bins.glsl: it counts those of each bin, lays the bins out, and distributes the records.

#if STAGE == DISTRIBUTE
#define OWN_ARGUMENTS Address directory, records, crowded; Index count, entries_reciprocal, crowded_cells, batches;
#else
#define OWN_ARGUMENTS Address directory; Index count, entries_reciprocal, crowd, rounds;
#endif
#include "scatter/bins.glsl"

// The bins that a thread looks after.
const int kOwned = BINS / THREADS;
#define FOR_EACH_OWNED(i) [[unroll]] for (int i = 0; i < kOwned; ++i)
int own_bin(int i) { return THREAD + i * THREADS; }

#if STAGE == CLEAR
void main() { FOR_EACH_OWNED(i) DIRECTORY(kCursor, own_bin(i)) = 0; }

#elif STAGE == LAY_OUT
shared int sums[THREADS], used_slots;

void main() {
  int counts[kOwned], own = 0;
  FOR_EACH_OWNED(i) counts[i] = DIRECTORY(kCursor, THREAD * kOwned + i);
  FOR_EACH_OWNED(i) own += counts[i];
  if (THREAD == 0) used_slots = 0;
  int end = own;
  [[unroll]] for (int gap = 1; gap < THREADS; gap *= 2) {
    sums[THREAD] = end;
    barrier();
    if (THREAD >= gap) end += sums[THREAD - gap];
    barrier();
  }
  int start = end - own;
  FOR_EACH_OWNED(i) {
    const int bin = THREAD * kOwned + i;
    int slot = -1;
    if (counts[i] > args.crowd) slot = atomicAdd(used_slots, 1);
    DIRECTORY(kSlot, bin) = slot;
    DIRECTORY(kStart, bin) = start;
    DIRECTORY(kCursor, bin) = start;
    start += counts[i];
  }
  barrier();
  if (THREAD < THREADS - 1) return;
  DIRECTORY(kStart, BINS) = end;
  DIRECTORY(kSlot, BINS) = used_slots;
}

#else
shared int tallies[BINS];
Real values[ITEMS];
int cells[ITEMS], ranks[ITEMS];

void load_batch(int batch) {
  FOR_EACH_ITEM(i) cells[i] = load_numbered_entry((batch * ITEMS + i) * THREADS + THREAD, args.count, args.entries_reciprocal, values[i]);
}

// Counts the batch, and ranks each entry within its bin. Those that share the bin of the thread's first take one atomic,
// as positions that are in order would all meet at one tally.
void tally_batch() {
  const int usual = bin_of(max(cells[0], 0));
  int next = 0;
  FOR_EACH_ITEM(i) next += int(bin_of(cells[i]) == usual);
  if (next > 0) next = atomicAdd(tallies[usual], next);
  FOR_EACH_ITEM(i) {
    const bool is_usual = bin_of(cells[i]) == usual;
    ranks[i] = next;
    next += int(is_usual);
    if (!is_usual && cells[i] >= 0) ranks[i] = atomicAdd(tallies[bin_of(max(cells[i], 0))], 1);
  }
}

#if STAGE == COUNT
void main() {
  FOR_EACH_OWNED(i) tallies[own_bin(i)] = 0;
  barrier();
  for (int round = 0; round < args.rounds; ++round) {
    load_batch(OWN_GROUP * args.rounds + round);
    tally_batch();
  }
  barrier();
  FOR_EACH_OWNED(i) if (tallies[own_bin(i)] > 0) atomicAdd(DIRECTORY(kCursor, own_bin(i)), tallies[own_bin(i)]);
}

#else
// The batch is first grouped by bin here, so that neighbouring threads write neighbouring records.
shared uvec2 staged[THREADS * ITEMS];
shared int staged_count;

void clear_slots() {
  const int used_cells = DIRECTORY(kSlot, BINS) * BIN_CELLS;
  for (int cell = OWN_ITEM; cell < used_cells; cell += args.batches * THREADS) {
    [[unroll]] for (int plane = 0; plane < WORDS; ++plane) SLOT_WORD(plane, cell) = 0;
  }
}

void main() {
  load_batch(OWN_GROUP);
  FOR_EACH_OWNED(i) tallies[own_bin(i)] = 0;
  if (THREAD == 0) staged_count = 0;
  barrier();
  tally_batch();
  barrier();

  // A bin's tally becomes its start among the staged records, and then the distance from there to its room in memory.
  int counts[kOwned], rooms[kOwned], start = 0;
  FOR_EACH_OWNED(i) {
    counts[i] = tallies[own_bin(i)];
    start += counts[i];
    rooms[i] = 0;
    if (counts[i] > 0) rooms[i] = atomicAdd(DIRECTORY(kCursor, own_bin(i)), counts[i]);
  }
  if (start > 0) start = atomicAdd(staged_count, start);
  FOR_EACH_OWNED(i) {
    tallies[own_bin(i)] = start;
    start += counts[i];
  }
  barrier();
  FOR_EACH_ITEM(i) if (cells[i] >= 0) staged[tallies[bin_of(max(cells[i], 0))] + ranks[i]] = record_of(cells[i], values[i]);
  barrier();
  FOR_EACH_OWNED(i) tallies[own_bin(i)] = rooms[i] - tallies[own_bin(i)];
  barrier();
  FOR_EACH_ITEM(i) {
    const int own = THREAD + i * THREADS;
    if (own >= staged_count) continue;
    const uvec2 record = staged[own];
    write_long(args.records, min(tallies[bin_of(record.x) % BINS] + own, args.count - 1), record);
  }
  if (HAS_SLOTS == 1) clear_slots();
  report_faults();
}
#endif
#endif
