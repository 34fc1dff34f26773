// Writes each entry's offset in a table. One that is out of range, or is the padding, gets `dropped`.

#define OWN_ARGUMENTS Index dropped, padding;
#include "index/lookup.glsl"

void main() {
  Item items[ITEMS];
  FOR_EACH_ITEM(i) items[i] = find_item(i);
  FOR_EACH_ITEM(i) {
    const bool is_kept = items[i].is_valid && items[i].position != args.padding;
    if (items[i].exists) write_position(args.values, items[i].in_values, is_kept ? items[i].in_table : args.dropped, SIZE_VALUES);
  }
  report_faults();
}
