// Running results along rows; reduce/walk.glsl has the hierarchy. A lane takes LOADS consecutive chunks of each tile,
// and starts from the total of all before them. A split row's earlier splits were reduced by the pass before.

#include "reduce/walk.glsl"
#include "reduce/lanes.glsl"

// Returns `carry` with the lanes before this one, and adds all the lanes to `carry`.
States scan_lanes(States own, inout States carry) {
  const int first_lane = lane / SHUFFLE * SHUFFLE;
  [[unroll]] for (int step = 0; step < findMSB(SHUFFLE); ++step) {
    const int other = lane - (1 << step);
    own = choose_each(other >= first_lane, combine_each(fetch_lane(own, max(other, first_lane)), own), own);
  }
  const States in_share = choose_each(lane > first_lane, fetch_lane(own, max(lane - 1, first_lane)), identities());
  States before = identities(), total = identities();
#if LANES > SHUFFLE
  barrier();
  if (lane % SHUFFLE == SHUFFLE - 1) put_share(lane / SHUFFLE, own);
  barrier();
  for (int share = 0; share < kShares; ++share) {
    before = choose_each(share == lane / SHUFFLE, total, before);
    total = combine_each(total, get_share(share));
  }
#else
  total = fetch_lane(own, LANES - 1);
#endif
  before = combine_each(carry, combine_each(before, in_share));
  carry = combine_each(carry, total);
  return before;
}

void main() {
  find_work(args.first_group + gl_WorkGroupID.x);
  const Unit unit = find_unit(unit_group);
#if IS_SPLIT
  States carry = gather_partials(split);
#else
  States carry = identities();
#endif
  [[dont_unroll]] for (Index step = 0; step < tiles; ++step) {
    const Index tile = own_tile(step);
    Place places[LOADS];
    Tile chunks;
    [[unroll]] for (int load = 0; load < LOADS; ++load) {
      places[load] = locate(unit, tile * kTile + lane * LOADS + load, RAGGED == 0 && WHOLE_LOADS == LOADS);
      chunks[load] = load_chunk(places[load], true);
    }
    States own = identities();
    State running[LOADS][VECTOR];
    [[unroll]] for (int i = 0; i < LOADS * VECTOR; ++i) {
      const int load = i / VECTOR, e = i % VECTOR;
      const State mapped = map(element_of(unit, places[load], chunks[load], e));
      running[load][e] = own[e / kRun] = combine(own[e / kRun], choose(counts(places[load], e), mapped, identity()));
    }
    const States before = scan_lanes(own, carry);
    [[unroll]] for (int load = 0; load < LOADS; ++load) {
      uvec4 values = uvec4(0), indices = uvec4(0);
      [[unroll]] for (int e = 0; e < VECTOR; ++e) {
        const State a = combine(before[e / kRun], running[load][e]);
        PUT_Y(values, e, VECTOR, FIRST);
#if HAS_SECOND
        PUT_SECOND(indices, e, VECTOR, SECOND);
#endif
      }
      if (unit.exists) store_chunk(args.y, places[load], values, SIZE_Y);
#if HAS_SECOND
      if (unit.exists) store_chunk(args.second, places[load], indices, SIZE_SECOND);
#endif
    }
  }
}
