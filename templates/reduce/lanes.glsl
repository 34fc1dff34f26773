// Combining States across the lanes of a team, and across the workgroups that a row is split over.
// SHUFFLE lanes of a team are in one subgroup. Each such share leaves its State in shared memory.

const int kShares = LANES / SHUFFLE, kLaneStep = ACROSS == 1 ? TEAMS : 1;

#if LANES > SHUFFLE
shared uint shares[kRows][WORDS][kShares * TEAMS];

void put_share(int share, States states) {
  [[unroll]] for (int row = 0; row < kRows; ++row) {
    const Words words = to_words(states[row]);
    [[unroll]] for (int i = 0; i < WORDS; ++i) shares[row][i][share * TEAMS + team] = words[i];
  }
}

States get_share(int share) {
  States states;
  [[unroll]] for (int row = 0; row < kRows; ++row) {
    Words words;
    [[unroll]] for (int i = 0; i < WORDS; ++i) words[i] = shares[row][i][share * TEAMS + team];
    states[row] = from_words(words);
  }
  return states;
}
#endif

States combine_each(States a, States b) {
  [[unroll]] for (int row = 0; row < kRows; ++row) a[row] = combine(a[row], b[row]);
  return a;
}

States choose_each(bool condition, States when_true, States when_false) {
  [[unroll]] for (int row = 0; row < kRows; ++row) when_false[row] = choose(condition, when_true[row], when_false[row]);
  return when_false;
}

// The States of another lane of this share.
States fetch_lane(States states, int other) {
#if SHUFFLE > 1
  const uint source = gl_SubgroupInvocationID + uint((other - lane) * kLaneStep);
  [[unroll]] for (int row = 0; row < kRows; ++row) {
    Words words = to_words(states[row]);
    [[unroll]] for (int i = 0; i < WORDS; ++i) words[i] = subgroupShuffle(words[i], source);
    states[row] = from_words(words);
  }
#endif
  return states;
}

#define FOR_EACH_NEIGHBOUR(lanes) [[unroll]] for (int step = 0; step < findMSB(lanes); ++step)
#define NEIGHBOURS(states) fetch_lane(states, lane ^ 1 << step)

States combine_neighbours(States states, const int lanes) {
#if SHORTCUT == EXPONENTIALS && !ACROSS
  // Agreeing on the largest first takes one exponential, not two for each step.
  if (lanes == 1) return states;
  const Real2 own = states[0];
  FOR_EACH_NEIGHBOUR(lanes) states[0].x = max(states[0].x, NEIGHBOURS(states)[0].x);
  states[0].y = own.y * decay(difference(own.x, pivot(states[0].x)));
  FOR_EACH_NEIGHBOUR(lanes) states[0].y += NEIGHBOURS(states)[0].y;
#else
  FOR_EACH_NEIGHBOUR(lanes) states = combine_each(states, NEIGHBOURS(states));
#endif
  return states;
}

// Gives every lane the team's total. A barrier must come before it is called again.
States combine_lanes(States states) {
  states = combine_neighbours(states, SHUFFLE);
#if LANES > SHUFFLE
  if (lane % SHUFFLE == 0) put_share(lane / SHUFFLE, states);
  barrier();
  // Four to one, until a subgroup can finish in one step or a thread in four.
  const int kRounds = max(findMSB(kShares) - findMSB(max(SHUFFLE, 4)) + 1, 0) / 2, kLeft = kShares >> 2 * kRounds;
  [[unroll]] for (int round = 1; round <= kRounds; ++round) {
    const int left = kShares >> 2 * round;
    if (lane < left) {
      put_share(lane, combine_each(combine_each(get_share(lane), get_share(lane + left)),
                                   combine_each(get_share(lane + 2 * left), get_share(lane + 3 * left))));
    }
    barrier();
  }
  const int kTakers = min(kLeft, SHUFFLE);
  states = get_share(lane % kTakers);
  [[unroll]] for (int i = kTakers; i < kLeft; i += kTakers) states = combine_each(states, get_share(lane % kTakers + i));
  states = combine_neighbours(states, kTakers);
#endif
  return states;
}

#if IS_SPLIT
// Coherent, because with ARRIVE one workgroup reads what others of the same dispatch wrote.
layout(buffer_reference, buffer_reference_align = 4) coherent buffer Shared { uint at[]; };

uint partial_word(uint part, int row, int word) {
  return (((unit_group * args.splits + part) * kRows + row) * WORDS + word) * TEAMS + team;
}

void put_partial(uint part, States states) {
  [[unroll]] for (int row = 0; row < kRows; ++row) {
    const Words words = to_words(states[row]);
    [[unroll]] for (int i = 0; i < WORDS; ++i) Shared(args.partials).at[partial_word(part, row, i)] = words[i];
  }
}

States get_partial(uint part) {
  States states;
  [[unroll]] for (int row = 0; row < kRows; ++row) {
    Words words;
    [[unroll]] for (int i = 0; i < WORDS; ++i) words[i] = Shared(args.partials).at[partial_word(part, row, i)];
    states[row] = from_words(words);
  }
  return states;
}

// The total of the first `count` splits, always in the same order.
States gather_partials(uint count) {
  States states = identities();
  [[dont_unroll]] for (uint first = lane; first < count; first += GATHERS * LANES) {
    States parts[GATHERS];
    [[unroll]] for (uint i = 0; i < GATHERS; ++i) parts[i] = get_partial(min(first + i * LANES, count - 1));
    [[unroll]] for (uint i = 0; i < GATHERS; ++i) {
      states = combine_each(states, choose_each(first + i * LANES < count, parts[i], identities()));
    }
  }
  return combine_lanes(states);
}
#endif

void store_unit_results(Unit unit, States states) {
  if (lane != 0 || !unit.exists) return;
  [[unroll]] for (int row = 0; row < kRows; ++row) store_row_results(row_of(unit, row), states[row], unit.statistics[row]);
}
