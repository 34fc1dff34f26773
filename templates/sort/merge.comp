// Merges pairs of runs. A thread counts the records of the other run that precede its own.

#include "sort/records.glsl"

uvec3 record_at(Index row, Index position) {
  return Load16(element_at(args.earlier, row * args.row_length + min(position, args.row_length - 1), 16)).at[0].xyz;
}

void main() {
  if (OWN_ITEM >= args.count) return;
  Index row = OWN_ITEM;
  const Index position = peel(row, args.padded, args.padded_reciprocal);
  const Index own_start = position & ~(args.run - 1), other_start = own_start ^ args.run;
  const uvec3 record = record_at(row, position);
  Index low = other_start, high = min(other_start + args.run, args.row_length);
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    if (precedes(record_at(row, middle), record)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  emit(row, min(own_start, other_start) + (position - own_start) + (low - other_start), record);
}
