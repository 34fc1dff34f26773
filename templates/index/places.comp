// Writes each entry's offset in the table, for index/combine.comp. One that is out of range gets the least i64.

#include "index/lookup.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  Index in_values, in_table;
  const bool is_valid = find_places(OWN_ITEM, in_values, in_table);
  write_long(args.values, in_values, is_valid ? words_of(in_table) : uvec2(0, 0x80000000u));
}
