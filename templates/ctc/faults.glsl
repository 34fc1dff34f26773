// Reports a bad label as a lookup reports a bad position, in the slots that runtime/faults/fault_log.cpp lays out.

layout(buffer_reference, buffer_reference_align = 8) coherent readonly buffer FaultHeader { uint first_of_replay; };
layout(buffer_reference, buffer_reference_align = 8) coherent buffer Fault {
  uint is_claimed;
  uvec2 position, size;
};

void report(uvec2 label, Index classes) {
  const uint kCodeOfReplay = 1u << 30, kSlotBytes = 24;
  const uint slot = (args.code - 1 + (args.code > kCodeOfReplay ? FaultHeader(args.faults).first_of_replay : 0)) % FAULT_SLOTS;
  Fault fault = Fault(advance(args.faults, slot + 1, kSlotBytes));
  if (fault.is_claimed != 0 || atomicExchange(fault.is_claimed, 1) != 0) return;
  fault.position = label;
  fault.size = words_of(classes);
  memoryBarrierBuffer();
}
