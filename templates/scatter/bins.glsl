// A *bin* is BIN_CELLS neighbouring cells. Each entry becomes a *record* of its cell and its value, and the records of a
// bin lie together, in any order. A bin with more than `crowd` of them is *crowded*: one workgroup would take too long,
// so it has a slot of accumulators in memory, to which all workgroups add.

#include "scatter/operands.glsl"

#define THREAD int(gl_LocalInvocationID.x)

// The rows of the directory have a number for each bin, and one more: all the records, or all the slots in use.
const int kStart = 0, kCursor = 1, kSlot = 2;  // the slot is -1 unless the bin is crowded
layout(buffer_reference, buffer_reference_align = 4) buffer Directory { int at[]; };
#define DIRECTORY(row, bin) Directory(args.directory).at[(row) * (BINS + 1) + (bin)]

layout(buffer_reference, buffer_reference_align = 4) coherent buffer SlotWord { uint word; };
#define SLOT_WORD(plane, cell) SlotWord(element_at(args.crowded, (plane) * args.crowded_cells + (cell), 4)).word

int bin_of(uint cell) { return int(cell / BIN_CELLS); }

#if REAL == F32
uvec2 record_of(int cell, Real value) { return uvec2(cell, floatBitsToUint(value)); }
Real value_in(uvec2 record) { return uintBitsToFloat(record.y); }
#else
uvec2 record_of(int cell, Real value) { return uvec2(cell, value); }
Real value_in(uvec2 record) { return Real(record.y); }
#endif
