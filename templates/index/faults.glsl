// Reports a position that is out of range. The arguments need `faults`, and a `code` that picks a slot there, or is 0.
// A thread only notes such a position, and reports it as it ends, so that no branch comes between its loads.

#include "index/positions.glsl"

// As runtime/faults/fault_log.cpp lays them out: a header of the size of a slot, and then the slots.
layout(buffer_reference, buffer_reference_align = 8) coherent readonly buffer FaultHeader { uint first_of_replay; };
layout(buffer_reference, buffer_reference_align = 8) coherent buffer Fault {
  uint is_claimed;
  uvec2 position, size;
};

uvec2 bad_position = uvec2(0);
Index bad_size = -1;

// `position` is what the words stand for.
bool check_position(uvec2 words, Index position, Index size) {
  const bool is_valid = is_within(words, position, size);
  bad_position = is_valid ? bad_position : words;
  bad_size = is_valid ? bad_size : size;
  return is_valid;
}

void report_faults() {
  if (bad_size < 0 || args.code == 0) return;
  const uint kCodeOfReplay = 1u << 30, kSlotBytes = 24;
  const uint slot = (args.code - 1 + (args.code > kCodeOfReplay ? FaultHeader(args.faults).first_of_replay : 0)) % FAULT_SLOTS;
  Fault fault = Fault(advance(args.faults, slot + 1, kSlotBytes));
  // The plain read spares most threads an atomic on the host's memory.
  if (fault.is_claimed != 0 || atomicExchange(fault.is_claimed, 1) != 0) return;
  fault.position = bad_position;
  fault.size = words_of(bad_size);
  memoryBarrierBuffer();
}
