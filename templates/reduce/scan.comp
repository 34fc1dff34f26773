// Running results along rows; reduce/walk.glsl has the hierarchy. The SHUFFLE lanes of a share take a stretch of each
// tile, and start from the total of all before it. A split row's earlier splits were reduced by the pass before.
//
// A stretch is made of stripes, in each of which a lane has consecutive chunks. If it is STRIPED, a lane has one chunk
// of each, so that neighbouring lanes store neighbouring chunks. Otherwise there is one stripe, and fewer shuffles.

#include "reduce/walk.glsl"
#include "reduce/lanes.glsl"

const int kStripes = STRIPED == 1 ? LOADS : 1, kStripeLoads = LOADS / kStripes;

#define FIRST_LANE (lane & -SHUFFLE)

// Gives each of a share's first 2^steps lanes the total up to and with its own.
States scan_lanes(States own, const int steps) {
  [[unroll]] for (int step = 0; step < steps; ++step) {
    const int other = lane - (1 << step);
    own = choose_each(other >= FIRST_LANE, combine_each(fetch_lane(own, max(other, FIRST_LANE)), own), own);
  }
  return own;
}

// The total before one of a share's lanes, from what `scan_lanes` gave.
States before_lane(States scanned, int other) {
  return choose_each(other > FIRST_LANE, fetch_lane(scanned, max(other - 1, FIRST_LANE)), identities());
}

// From a share's total, returns `carry` with the shares before it, and adds all the shares to `carry`.
States scan_shares(States total, inout States carry) {
  States before = identities();
#if LANES > SHUFFLE
  barrier();
  if (lane == FIRST_LANE) put_share(lane / SHUFFLE, total);
  barrier();
#if LANES <= SHUFFLE * SHUFFLE
  const States scanned = scan_lanes(get_share(lane & kShares - 1), findMSB(kShares));
  before = before_lane(scanned, FIRST_LANE + lane / SHUFFLE);
  total = fetch_lane(scanned, FIRST_LANE + kShares - 1);
#else
  total = identities();
  for (int share = 0; share < kShares; ++share) {
    before = choose_each(share == lane / SHUFFLE, total, before);
    total = combine_each(total, get_share(share));
  }
#endif
#endif
  before = combine_each(carry, before);
  carry = combine_each(carry, total);
  return before;
}

void store_running(Unit unit, Place place, States before, State running[VECTOR]) {
  uvec4 values = uvec4(0), indices = uvec4(0);
  [[unroll]] for (int e = 0; e < VECTOR; ++e) {
    const State a = combine(before[e / kRun], running[e]);
    PUT_Y(values, e, VECTOR, FIRST);
#if HAS_SECOND
    PUT_SECOND(indices, e, VECTOR, SECOND);
#endif
  }
  if (unit.exists) store_chunk(args.y, place, values, SIZE_Y);
#if HAS_SECOND
  if (unit.exists) store_chunk(args.second, place, indices, SIZE_SECOND);
#endif
}

void main() {
  const uint group = args.first_group + gl_WorkGroupID.x;
#if IS_SPLIT
  find_work(args.unit_groups * args.splits - 1 - group);  // what the pass before read last is still in the cache
#else
  find_work(group);
#endif
  const Unit unit = find_unit(unit_group);
  const int first_chunk = FIRST_LANE * LOADS + (lane - FIRST_LANE) * kStripeLoads;
  States carry = identities();
  [[dont_unroll]] for (Index step = 0; step < tiles; ++step) {
    Place places[LOADS];
    Tile chunks;
    [[unroll]] for (int load = 0; load < LOADS; ++load) {
      const int chunk = first_chunk + (STRIPED == 1 ? load * SHUFFLE : load);
      places[load] = locate(unit, own_tile(step) * kTile + chunk, RAGGED == 0 && WHOLE_LOADS == LOADS);
      chunks[load] = load_chunk(places[load], true);
    }
#if IS_SPLIT
    if (step == 0) carry = gather_partials(split);  // while those loads are under way
#endif

    States sums[kStripes];
    State running[LOADS][VECTOR];
    [[unroll]] for (int i = 0; i < LOADS * VECTOR; ++i) {
      const int load = i / VECTOR, e = i % VECTOR, stripe = load / kStripeLoads;
      State state = choose(counts(places[load], e), map(element_of(unit, places[load], chunks[load], e)), identity());
      if (load % kStripeLoads > 0 || e % kRun > 0) state = combine(sums[stripe][e / kRun], state);
      running[load][e] = sums[stripe][e / kRun] = state;
    }
    // Each sum becomes the total of the share's stretch before it.
    States total = identities();
    [[unroll]] for (int stripe = 0; stripe < kStripes; ++stripe) {
      const States scanned = scan_lanes(sums[stripe], findMSB(SHUFFLE));
      sums[stripe] = combine_each(total, before_lane(scanned, lane));
      total = combine_each(total, fetch_lane(scanned, FIRST_LANE + SHUFFLE - 1));
    }
    const States before = scan_shares(total, carry);
    [[unroll]] for (int load = 0; load < LOADS; ++load) {
      store_running(unit, places[load], combine_each(before, sums[load / kStripeLoads]), running[load]);
    }
    if (ONE_TILE == 1) break;
  }
}
