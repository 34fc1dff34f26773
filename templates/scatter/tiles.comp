// A workgroup has a tile of the table in shared memory: `slab_span` slabs by a window of `place_span` places by a band of
// WIDTH columns. It takes all the entries that may reach the tile or, if there are too few tiles to fill the device, a
// split of them. A thread keeps to one column, and loads ITEMS entries at a time.

#if IS_SPLIT
#define OWN_ARGUMENTS Address partials; Index cells, splits, entry_span, windows, place_span, bands;
#elif HAS_SLAB_SPAN
#define OWN_ARGUMENTS Index slabs, slab_span, entries_reciprocal, place_span, place_span_reciprocal, bands;
#else
#define OWN_ARGUMENTS Index windows, place_span, bands;
#endif
#include "scatter/operands.glsl"

#include "scatter/tile.glsl"

const int kRows = THREADS / WIDTH;
#define OWN_ROW int(gl_LocalInvocationID.x / WIDTH)
#define OWN_LANE int(gl_LocalInvocationID.x % WIDTH)

Index first_slab, first_place = 0, first_entry = 0, split = 0, column = 0;
int own_slabs = 1, own_entries, own_places;

Index take(inout uint number, Index count) {
  const uint whole = number;
  number = whole / uint(count);
  return Index(whole - number * uint(count));
}

void find_tile() {
  uint number = uint(OWN_GROUP);
  column = (HAS_COLUMNS == 1 ? take(number, args.bands) * WIDTH : 0) + OWN_LANE;
#if HAS_WINDOWS
  first_place = take(number, args.windows) * args.place_span;
#endif
  own_places = int(min(args.place_span, args.places - first_place));
#if IS_SPLIT
  split = take(number, args.splits);
  first_entry = split * args.entry_span;
  own_entries = int(min(args.entry_span, args.entries - first_entry));
#else
  own_entries = int(args.entries);
#endif
  first_slab = Index(number);
#if HAS_SLAB_SPAN
  first_slab *= args.slab_span;
  own_slabs = int(min(args.slab_span, args.slabs - first_slab));
#endif
}

void load_batch(int batch) {
  const int rows = own_slabs * own_entries;
  FOR_EACH_ITEM(i) {
    const int row = (batch * ITEMS + i) * kRows + OWN_ROW;
    Index slab = 0, entry = min(row, rows - 1);
#if HAS_SLAB_SPAN
    slab = entry;
    entry = peel(slab, args.entries, args.entries_reciprocal);
#endif
    const Entry loaded = load_entry(first_slab + slab, first_entry + entry, min(column, COLUMN_COUNT - 1));
    const Index place = loaded.place - first_place;
    values[i] = loaded.value;
    cells[i] = row < rows && column < COLUMN_COUNT && place >= 0 && place < own_places ? int(slab * own_places + place) * WIDTH + OWN_LANE : -1;
  }
}

void store_tile() {
  if (column >= COLUMN_COUNT) return;
  const int rows = own_slabs * own_places;
#if IS_SPLIT
  for (int row = OWN_ROW; row < rows; row += kRows) {
    TOTAL_AT(args.partials, split * args.cells + cell_number(first_slab, first_place + row, column)) = total_of(row * WIDTH + OWN_LANE);
  }
#else
  for (int first = OWN_ROW; first < rows; first += kStores * kRows) {
    Result results[kStores];
    FOR_EACH_STORE(i) {
      const int row = min(first + i * kRows, rows - 1);
      Index slab = 0, place = row;
#if HAS_SLAB_SPAN
      slab = place;
      place = peel(slab, args.place_span, args.place_span_reciprocal);
#endif
      results[i] = result_of(first_slab + slab, first_place + place, column, total_of(row * WIDTH + OWN_LANE));
    }
    FOR_EACH_STORE(i) if (first + i * kRows < rows) store_result(results[i]);
  }
#endif
}

void main() {
  find_tile();
  accumulate_tile(own_slabs * own_places * WIDTH, CEIL_DIV(own_slabs * own_entries, kRows * ITEMS));
  store_tile();
  report_faults();
}
