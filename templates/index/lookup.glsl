// From an element of the values to its place in the table. The stride sets are the values, the table, and INDICES
// tensors of positions, of which LONG_INDICES has a bit for each that is i64.

#define STRIDE_SETS (2 + INDICES)
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address values, table, faults;
#if INDICES > 0
  Address indices[INDICES];
  Index sizes[INDICES], steps[INDICES];  // of the table's axes that they stand for
#endif
#if NUMBERS > 0
  Index numbers[NUMBERS];
#endif
  Index count;
  uint code, first_group;  // the code picks a slot to report in; with 0, nothing is reported
} END_ARGUMENTS;

// As runtime/faults/fault_log.cpp lays them out: a header of the size of a slot, and then the slots.
layout(buffer_reference, buffer_reference_align = 8) coherent readonly buffer FaultHeader { uint first_of_replay; };
layout(buffer_reference, buffer_reference_align = 8) coherent buffer Fault {
  uint is_claimed;
  uvec2 position, size;
};

void report(uvec2 position, Index size) {
  const uint kCodeOfReplay = 1u << 30, kSlotBytes = 24;
  const uint slot = (args.code - 1 + (args.code > kCodeOfReplay ? FaultHeader(args.faults).first_of_replay : 0)) % FAULT_SLOTS;
  Fault fault = Fault(advance(args.faults, slot + 1, kSlotBytes));
  // The plain read spares most threads an atomic on the host's memory.
  if (fault.is_claimed != 0 || atomicExchange(fault.is_claimed, 1) != 0) return;
  fault.position = position;
  fault.size = words_of(size);
  memoryBarrierBuffer();
}

// Returns whether all positions are in range.
bool find_places(Index index, out Index in_values, out Index in_table) {
  Offsets offsets = no_offsets();
  WALK
  in_values = offsets[0];
  in_table = offsets[1];
  bool is_valid = true;
#if INDICES > 0
  [[unroll]] for (int i = 0; i < INDICES; ++i) {
    const bool is_long = (LONG_INDICES >> i & 1) == 1;
    const uvec2 words = is_long ? read_long(args.indices[i], offsets[2 + i])
                                : words_of(Index(int(Load4(element_at(args.indices[i], offsets[2 + i], 4)).at[0])));
    const Index given = index_of(words), position = WRAPS == 1 && given < 0 ? given + args.sizes[i] : given;
    if (words_of(given) != words || position < 0 || position >= args.sizes[i]) {
      if (args.code != 0) report(words, args.sizes[i]);
      is_valid = false;
    }
    in_table += position * args.steps[i];
  }
#endif
  return is_valid;
}
