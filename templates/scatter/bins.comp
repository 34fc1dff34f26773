// A workgroup has a tile of one of the bins of bins.glsl. It accumulates the bin's records that reach the tile, unless
// the bin's slot has them already, and stores the results.

#define OWN_ARGUMENTS Address directory, records, crowded; Index cells, crowded_cells, places_reciprocal;
#include "scatter/bins.glsl"
#include "scatter/tile.glsl"

int first_cell, first_record, end_record;

void load_batch(int batch) {
  FOR_EACH_ITEM(i) {
    const int own = first_record + (batch * ITEMS + i) * THREADS + THREAD;
    const uvec2 record = read_long(args.records, max(min(own, end_record - 1), 0));
    const uint cell = record.x - uint(first_cell);
    values[i] = value_in(record);
    cells[i] = own < end_record && cell < CELLS ? int(cell) : -1;
  }
}

void main() {
  first_cell = OWN_GROUP * CELLS;
  const int bin = bin_of(first_cell), slot = DIRECTORY(kSlot, bin), own_cells = min(args.cells - first_cell, CELLS);
  first_record = DIRECTORY(kStart, bin);
  end_record = slot < 0 ? DIRECTORY(kStart, bin + 1) : first_record;
  accumulate_tile(own_cells, max(CEIL_DIV(end_record - first_record, THREADS * ITEMS), 1));
#if HAS_SLOTS
  for (int cell = THREAD; slot >= 0 && cell < own_cells; cell += THREADS) {
    [[unroll]] for (int plane = 0; plane < WORDS; ++plane) WORD(plane, cell) = SLOT_WORD(plane, max(slot, 0) * BIN_CELLS + first_cell % BIN_CELLS + cell);
  }
  barrier();
#endif
  for (int first = THREAD; first < own_cells; first += kStores * THREADS) {
    Result results[kStores];
    FOR_EACH_STORE(i) {
      const int cell = min(first + i * THREADS, own_cells - 1);
      results[i] = numbered_result(first_cell + cell, args.places_reciprocal, total_of(cell));
    }
    FOR_EACH_STORE(i) if (first + i * THREADS < own_cells) store_result(results[i]);
  }
}
