// Reports a position that is out of range. It comes after the arguments, which need `faults` and `code`.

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
