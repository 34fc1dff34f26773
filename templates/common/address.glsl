// 64-bit addresses. Indices stay 32-bit, so a kernel reaches past 4 GiB by moving the address.

#if HAS_INT64
#define Address uint64_t

Address advance(Address at, uint count, uint bytes) { return at + uint64_t(count) * uint64_t(bytes); }
Address advance_far(Address at, uint count, Address bytes) { return at + uint64_t(count) * bytes; }
uint misalignment(Address at, uint bytes) { return uint(at) % bytes; }
Address align_down(Address at, uint bytes) { return at - misalignment(at, bytes); }
#else
#define Address uvec2

Address advance(Address at, uint count, uint bytes) {
  uint high, low, carry;
  umulExtended(count, bytes, high, low);
  low = uaddCarry(at.x, low, carry);
  return uvec2(low, at.y + high + carry);
}
Address advance_far(Address at, uint count, Address bytes) {
  return advance(at, count, bytes.x) + uvec2(0, count * bytes.y);
}
uint misalignment(Address at, uint bytes) { return at.x % bytes; }
Address align_down(Address at, uint bytes) { return uvec2(at.x - misalignment(at, bytes), at.y); }
#endif

layout(buffer_reference, buffer_reference_align = 16) readonly buffer Load16 { uvec4 at[]; };
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Load8 { uvec2 at[]; };
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Load4 { uint at[]; };
layout(buffer_reference, buffer_reference_align = 16) writeonly buffer Store16 { uvec4 at[]; };
layout(buffer_reference, buffer_reference_align = 8) writeonly buffer Store8 { uvec2 at[]; };
layout(buffer_reference, buffer_reference_align = 4) writeonly buffer Store4 { uint at[]; };
#if HAS_STORAGE16
layout(buffer_reference, buffer_reference_align = 2) readonly buffer Load2 { uint16_t at[]; };
layout(buffer_reference, buffer_reference_align = 2) writeonly buffer Store2 { uint16_t at[]; };
#endif
#if USES_BYTES
layout(buffer_reference, buffer_reference_align = 1) readonly buffer Load1 { uint8_t at[]; };
layout(buffer_reference, buffer_reference_align = 1) writeonly buffer Store1 { uint8_t at[]; };
#endif
