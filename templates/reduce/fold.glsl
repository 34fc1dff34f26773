// From a thread's elements to its States. A SHORTCUT reaches the same State as map and combine, in a third of the instructions.

#define FOR_EACH_ELEMENT(first_load, loads)                                               \
  [[unroll]] for (int load = first_load; load < min(first_load + (loads), LOADS); ++load) \
    [[unroll]] for (int e = row; e < row + kRun; ++e)
#define ELEMENT element_of(unit, places[load], chunks[load], e)

State fold_row(Unit unit, Place places[LOADS], Tile chunks, int row) {
#if SHORTCUT == MOMENTS
  // Deviations from one of the elements are small wherever the data lie, and exactly zero in a constant row.
  Real origin = 0, sum = 0, squares = 0, count = 0;
  FOR_EACH_ELEMENT(0, 1) origin = mix(origin, ELEMENT.x, (places[0].inside & 1u << e) != 0);
  // That element may be an outlier, and the squares would then cancel. The mean of the first eight is near the rest.
  const int kFirst = min(CEIL_DIV(8, kRun), LOADS);
  Real lean = 0;
  FOR_EACH_ELEMENT(0, kFirst) lean += mix(Real(0), difference(ELEMENT.x, origin), counts(places[load], e));
  if (abs(lean) < -LOWEST) origin += lean / Real(kFirst * kRun);
  FOR_EACH_ELEMENT(0, LOADS) {
    const Real deviation = mix(Real(0), difference(ELEMENT.x, origin), counts(places[load], e));
    sum += deviation;
    squares += deviation * deviation;
    if (e == row) count += RAGGED == 1 ? Real(bitCount(places[load].counted)) : mix(Real(0), Real(kRun), counts(places[load], e));
  }
  const Real offset = sum / max(count, 1), spread = squares - sum * offset;
  return moments_about(count == 0 ? 0 : origin, offset, spread < 0 ? 0 : spread, count);
#elif SHORTCUT == EXPONENTIALS
  // Eight elements at a time, so that few are held converted.
  const int kLoads = min(CEIL_DIV(8, kRun), LOADS);
  Real2 state = Real2(LOWEST, 0);
  [[unroll]] for (int first = 0; first < LOADS; first += kLoads) {
    Real largest = state.x;
    FOR_EACH_ELEMENT(first, kLoads) largest = max(largest, mix(LOWEST, ELEMENT.x, counts(places[load], e)));
    const Real shift = pivot(largest);
    state = Real2(largest, first == 0 ? 0 : state.y * decay(difference(state.x, shift)));
    FOR_EACH_ELEMENT(first, kLoads) state.y += decay(difference(mix(LOWEST, ELEMENT.x, counts(places[load], e)), shift));
  }
  return state;
#else
  State state = identity();
  FOR_EACH_ELEMENT(0, LOADS) {
    const State mapped = choose(counts(places[load], e), map(ELEMENT), identity());
    state = load == 0 && e == row ? mapped : combine(state, mapped);
  }
  return state;
#endif
}

// Goes from the last tile to the first, which stays in `chunks`: it is a full one, and the next to be needed.
States fold_tiles(Unit unit, out Tile chunks) {
  States states = identities();
  [[dont_unroll]] for (Index left = tiles; left > 0; --left) {
    const Index tile = own_tile(left - 1);
    Place places[LOADS];
    [[unroll]] for (int load = 0; load < LOADS; ++load) places[load] = locate(unit, tile, load);
    chunks = load_tile(unit, tile, true);
    [[unroll]] for (int row = 0; row < kRows; ++row) {
      const State state = fold_row(unit, places, chunks, row);
      states[row] = ONE_TILE == 1 ? state : combine(states[row], state);
    }
    if (ONE_TILE == 1) break;
  }
  return states;
}
