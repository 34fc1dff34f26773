// What candidates are compared with: one thread counts the tickets of a whole unit.

#include "categorical/weights.glsl"

void main() {
  const Index per_row = LEVEL == 0 ? args.chunks : 1, unit = OWN_ITEM, row = unit / per_row, first = unit % per_row * CHUNK;
  if (row >= args.rows) return;
  uint scale = 0;
  for (int i = 0; i < lanes_of(LEVEL); ++i) scale = max(scale, weight_at(LEVEL, row, first + i).exponent);
  Store4(scale_at(LEVEL, unit)).at[0] = scale;
  uint64_t end = 0;
  for (int i = 0; i < lanes_of(LEVEL); ++i) {
    end += tickets_of(weight_at(LEVEL, row, first + i), scale);
    Store8(end_at(LEVEL, unit, i)).at[0] = unpackUint2x32(end);
  }
}
