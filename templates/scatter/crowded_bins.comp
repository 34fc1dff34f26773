// Accumulates the records of the crowded bins of bins.glsl in their slots. A thread has ITEMS records.

#define OWN_ARGUMENTS Address directory, records, crowded; Index count, crowded_cells;
#include "scatter/bins.glsl"

#define WORD SLOT_WORD
#include "scatter/accumulators.glsl"

void main() {
  if (DIRECTORY(kSlot, BINS) == 0) return;
  const int kept = DIRECTORY(kStart, BINS);
  uvec2 records[ITEMS];
  int slots[ITEMS];
  FOR_EACH_ITEM(i) records[i] = read_long(args.records, min(ITEM(i), args.count - 1));
  FOR_EACH_ITEM(i) slots[i] = DIRECTORY(kSlot, bin_of(records[i].x) % BINS);
  FOR_EACH_ITEM(i) {
    if (ITEM(i) >= kept || slots[i] < 0) continue;
    const int cell = max(slots[i], 0) * BIN_CELLS + int(records[i].x % BIN_CELLS);
#if STAGE == MEASURE
    measure(cell, value_in(records[i]));
#else
    accumulate(cell, value_in(records[i]));
#endif
  }
}
