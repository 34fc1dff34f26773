// An item is BYTES of neighbouring elements, which move to the table. With REPEATS they are copies of one value.

#define OWN_ARGUMENTS Address table;
#include "index/lookup.glsl"

uvec4 load_values(Index offset) {
  const uint kBytes = REPEATS == 1 ? SIZE_TABLE : BYTES;
  const uvec4 bits = load_bytes(element_at(args.values, offset, SIZE_TABLE), kBytes, kBytes);
  if (REPEATS == 0) return bits;
  return kBytes == 8 ? bits.xyxy : uvec4(bits.x * (kBytes == 1 ? 0x01010101u : kBytes == 2 ? 0x00010001u : 1u));
}

void main() {
  Item items[ITEMS];
  uvec4 bits[ITEMS];
  FOR_EACH_ITEM(i) items[i] = find_item(i);
  FOR_EACH_ITEM(i) bits[i] = load_values(items[i].in_values);
  FOR_EACH_ITEM(i) {
    if (items[i].exists && items[i].is_valid) store_bytes(element_at(args.table, items[i].in_table, SIZE_TABLE), bits[i], BYTES, BYTES);
  }
  report_faults();
}
