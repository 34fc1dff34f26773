// An item is BYTES of neighbouring elements, which move from the table.

#define OWN_ARGUMENTS Address table;
#include "index/lookup.glsl"

void main() {
  Item items[ITEMS];
  uvec4 bits[ITEMS];
  FOR_EACH_ITEM(i) items[i] = find_item(i);
  FOR_EACH_ITEM(i) bits[i] = HAS_TABLE == 1 ? load_bytes(element_at(args.table, items[i].in_table, SIZE_TABLE), BYTES, BYTES) : uvec4(0);
  FOR_EACH_ITEM(i) {
    if (items[i].exists) store_bytes(element_at(args.values, items[i].in_values, SIZE_TABLE), items[i].is_valid ? bits[i] : uvec4(0), BYTES, BYTES);
  }
  report_faults();
}
