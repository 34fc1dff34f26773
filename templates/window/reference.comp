// What candidates are compared with: a thread for each result, and a plain loop over its taps.

#include "window/taps.glsl"
#include "window/peaks.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  locate(OWN_ITEM);
  const Reach slices = reach_of(0, own.x), rows = reach_of(1, own.y), columns = reach_of(2, own.z);
  Real result = FORM == PEAK ? Real(LOWEST) : Real(0);
  Index best = -1;
  for (Index i = 0; i < slices.count; ++i) {
    for (Index j = 0; j < rows.count; ++j) {
      Real row = Real(0);
      for (Index k = 0; k < columns.count; ++k) {
        const Tap z = tap_of(0, own.x, slices, i), y = tap_of(1, own.y, rows, j), x = tap_of(2, own.z, columns, k);
        const Index offset = PLANE(source_strides, 0) + source_offset(z, y, x);
        const Real value = READ(SOURCE, args.source, offset);
#if FORM == PEAK
        if (best < 0 || overtakes(value, result)) {
          result = value;
          best = place_of(position_of(z, y, x));
        }
#elif FORM == MATCH
        if (all_exist(z, y, x) && index_of(read_long(args.indices, offset)) == place_of(own)) row += value;
#else
        if (all_exist(z, y, x)) row += z.weight * y.weight * x.weight * value;
#endif
      }
      result += row;
    }
  }
#if DIVIDES
  result /= DIVISOR(slices, rows, columns);
#endif
  WRITE(TARGET, args.target, target_offset(0), result)
#if FORM == PEAK && HAS_INDICES
  write_long(args.indices, target_offset(0), words_of(best));
#endif
}
