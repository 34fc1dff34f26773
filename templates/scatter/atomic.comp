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

void main() {
#if STAGE == CLEAR
  if (4 * OWN_ITEM >= args.pitch) return;
  [[unroll]] for (int plane = 0; plane < WORDS; ++plane) Store16(WORD_ADDRESS(plane, 4 * OWN_ITEM)).at[0] = uvec4(0);
#elif STAGE == FINISH
  Result results[ITEMS];
  FOR_EACH_ITEM(i) {
    const Index cell = min(ITEM(i), args.cells - 1);
    results[i] = numbered_result(cell, args.places_reciprocal, total_of(cell));
  }
  FOR_EACH_ITEM(i) if (ITEM(i) < args.cells) store_result(results[i]);
#else
  Real values[ITEMS];
  Index cells[ITEMS];
  FOR_EACH_ITEM(i) cells[i] = load_numbered_entry(ITEM(i), args.count, args.entries_reciprocal, values[i]);
#if STAGE == MEASURE
  FOR_EACH_ITEM(i) if (cells[i] >= 0) measure(max(cells[i], 0), values[i]);
#else
  FOR_EACH_ITEM(i) if (cells[i] >= 0) accumulate(max(cells[i], 0), values[i]);
  report_faults();
#endif
#endif
}
