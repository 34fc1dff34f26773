// The accumulators of all cells are in a workspace, a plane for each of their words. A thread has ITEMS entries, or cells.

#if STAGE == FINISH
#define OWN_ARGUMENTS Address accumulators; Index pitch, cells, places_reciprocal;
#else
#define OWN_ARGUMENTS Address accumulators; Index pitch, count, entries_reciprocal;
#endif
#include "scatter/operands.glsl"

layout(buffer_reference, buffer_reference_align = 4) coherent buffer Word { uint word; };
#define WORD_ADDRESS(plane, cell) element_at(element_at(args.accumulators, args.pitch, 4 * (plane)), cell, 4)
#define WORD(plane, cell) Word(WORD_ADDRESS(plane, cell)).word
#include "scatter/accumulators.glsl"

#define FOR_EACH_ITEM(i) [[unroll]] for (int i = 0; i < ITEMS; ++i)
#define ITEM(i) ((OWN_GROUP * ITEMS + (i)) * THREADS + int(gl_LocalInvocationID.x))

void main() {
#if STAGE == CLEAR
  if (4 * OWN_ITEM >= args.pitch) return;
  [[unroll]] for (int plane = 0; plane < WORDS; ++plane) Store16(WORD_ADDRESS(plane, 4 * OWN_ITEM)).at[0] = uvec4(0);
#elif STAGE == FINISH
  Total totals[ITEMS];
  FOR_EACH_ITEM(i) totals[i] = total_of(min(ITEM(i), args.cells - 1));
  FOR_EACH_ITEM(i) if (ITEM(i) < args.cells) store_numbered_cell(ITEM(i), args.places_reciprocal, totals[i]);
#else
  Real values[ITEMS];
  Index cells[ITEMS];
  FOR_EACH_ITEM(i) {
    Index slab = min(ITEM(i), args.count - 1);
    const Index column = PEEL_COLUMN(slab), entry = peel(slab, args.entries, args.entries_reciprocal);
    const Entry loaded = load_entry(slab, entry, column);
    values[i] = loaded.value;
    cells[i] = ITEM(i) < args.count && loaded.place >= 0 ? cell_number(slab, loaded.place, column) : -1;
  }
#if STAGE == MEASURE
  FOR_EACH_ITEM(i) if (cells[i] >= 0) measure(max(cells[i], 0), values[i]);
#else
  FOR_EACH_ITEM(i) if (cells[i] >= 0) accumulate(max(cells[i], 0), values[i]);
  report_faults();
#endif
#endif
}
