// Sorts runs of up to BLOCK elements in shared memory, by a bitonic network. A workgroup takes several short rows.

#include "sort/records.glsl"

shared uint highs[BLOCK], lows[BLOCK], positions[BLOCK];

uvec2 key_of(Address element) {
  const uvec4 chunk = load_bytes(element, SIZE_UNSORTED, SIZE_UNSORTED);
  const Real value = Real(FROM_UNSORTED(chunk, 0));
#if REAL == F32
  // A conversion from f16 may lose the sign of a NaN.
  uvec2 bits = uvec2(IS_TOTAL == 1 ? chunk.x << 32 - 8 * SIZE_UNSORTED : floatBitsToUint(value), 0);
#elif REAL == F64
  uvec2 bits = unpackDouble2x32(value).yx;
#elif REAL == I32
  uvec2 bits = uvec2(value, 0);
#else
  uvec2 bits = unpackUint2x32(uint64_t(value)).yx;
#endif
  const uint kSign = 0x80000000u;
#if REAL == F32 || REAL == F64
#if !IS_TOTAL
  const uint kInfinity = REAL == F32 ? 0x7f800000u : 0x7ff00000u, magnitude = bits.x & ~kSign;
  if (magnitude > kInfinity || magnitude == kInfinity && bits.y != 0) bits = uvec2(~kSign, 0);
  if ((magnitude | bits.y) == 0) bits = uvec2(0);
#endif
  if (bits.x >= kSign) bits = ~bits ^ uvec2(kSign, 0);
#endif
  bits.x ^= kSign;
  return DESCENDING == 1 ? ~bits : bits;
}

uvec3 held(uint slot) { return uvec3(highs[slot], lows[slot], positions[slot]); }

void hold(uint slot, uvec3 record) {
  highs[slot] = record.x;
  lows[slot] = record.y;
  positions[slot] = record.z;
}

// Returns whether the slot has an element.
bool find_element(uint slot, out Index row, out Index position) {
  row = OWN_GROUP * BLOCK + int(slot);
  const bool is_item = row < args.count;
  position = peel(row, args.padded, args.padded_reciprocal);
  return is_item && position < args.row_length;
}

void main() {
  Index row, position;
  for (uint slot = gl_LocalInvocationID.x; slot < BLOCK; slot += THREADS) {
    uvec3 record = uvec3(~0u);
    if (find_element(slot, row, position)) record = uvec3(key_of(element_at(args.unsorted, offsets_of(row, position)[0], SIZE_UNSORTED)), position);
    hold(slot, record);
  }
  barrier();
  for (uint size = 2; size <= uint(args.run); size *= 2) {
    for (uint gap = size / 2; gap > 0; gap /= 2) {
      for (uint pair = gl_LocalInvocationID.x; pair < BLOCK / 2; pair += THREADS) {
        // The first round of a size mirrors one half, so that every comparison is ascending.
        const uint low = 2 * pair - (pair & gap - 1), high = low ^ (2 * gap == size ? size - 1 : gap);
        const uvec3 one = held(low), other = held(high);
        if (precedes(other, one)) {
          hold(low, other);
          hold(high, one);
        }
      }
      barrier();
    }
  }
  for (uint slot = gl_LocalInvocationID.x; slot < BLOCK; slot += THREADS) {
    if (find_element(slot, row, position)) emit(row, position, held(slot));
  }
}
