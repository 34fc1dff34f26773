// A thread moves BYTES of neighbouring elements from the table.

#include "index/lookup.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  Index in_values, in_table;
  uvec4 bits = uvec4(0);
  if (find_places(OWN_ITEM, in_values, in_table)) bits = load_bytes(element_at(args.table, in_table, SIZE_TABLE), BYTES, BYTES);
  store_bytes(element_at(args.values, in_values, SIZE_TABLE), bits, BYTES, BYTES);
}
