// A team has one band of columns of one segment: LANES threads lie along the columns, VECTOR each, and DEPTH along the
// entries. So that no team is left with a long segment, the entries are cut into chunks of CHUNK, and those into bundles
// of BUNDLE. A stage before reduces each chunk, and then each bundle, that lies within a long segment. The segment's own
// team takes those partial states and the ragged ends.

#if HAS_CHUNKS
#define OWN_ARGUMENTS Address partials; Index units, items, bands, bands_reciprocal, chunks, bundles;
#else
#define OWN_ARGUMENTS Index units, items, bands, bands_reciprocal;
#endif
#include "segment/operands.glsl"

struct State {
  Real totals[VECTOR];
  Index count;
#if KIND == FIRST_MAXIMUM
  Index first, winners[VECTOR];  // entries, or `entries` for none. A NaN never wins here.
#endif
};

State no_state() {
  State state;
  state.count = 0;
  FOR_EACH_COLUMN(c) state.totals[c] = identity();
#if KIND == FIRST_MAXIMUM
  state.first = args.entries;
  FOR_EACH_COLUMN(c) state.winners[c] = args.entries;
#endif
  return state;
}

void join(inout State state, State other) {
  state.count += other.count;
#if KIND == FIRST_MAXIMUM
  state.first = min(state.first, other.first);
  FOR_EACH_COLUMN(c) {
    const bool wins = other.totals[c] > state.totals[c] || other.totals[c] == state.totals[c] && other.winners[c] < state.winners[c];
    state.totals[c] = wins ? other.totals[c] : state.totals[c];
    state.winners[c] = wins ? other.winners[c] : state.winners[c];
  }
#else
  FOR_EACH_COLUMN(c) state.totals[c] = combine(state.totals[c], other.totals[c]);
#endif
}

#define OWN_DEPTH int(gl_LocalInvocationID.x / LANES % DEPTH)
#define FOR_EACH_LOAD(i) [[unroll]] for (int i = 0; i < LOADS; ++i)

Index slab = 0, vector;
Offsets columns;

// Those of `range` that are not in `gap`.
void add_entries(inout State state, Range range, Range gap) {
  const Index skipped = gap.end - gap.first, end = range.end - skipped;
  [[dont_unroll]] for (Index next = range.first + OWN_DEPTH; next < end; next += LOADS * DEPTH) {
    Index entries[LOADS], numbers[LOADS], rows[LOADS];
    Real weights[LOADS];
    uvec4 loaded[LOADS];
    FOR_EACH_LOAD(i) {
      const Index entry = min(next + i * DEPTH, end - 1);
      entries[i] = max(entry + (entry >= gap.first ? skipped : 0), 0);
      numbers[i] = number_of(entries[i]);
    }
    FOR_EACH_LOAD(i) rows[i] = row_of(numbers[i]);
    FOR_EACH_LOAD(i) weights[i] = weight_of(numbers[i]);
    FOR_EACH_LOAD(i) loaded[i] = load_row(columns, rows[i]);
    FOR_EACH_LOAD(i) {
      const bool is_kept = next + i * DEPTH < end && rows[i] >= 0;
      State one;
      one.count = is_kept ? 1 : 0;
      FOR_EACH_COLUMN(c) {
        const Real value = Real(FROM_VALUES(loaded[i], c)), term = HAS_WEIGHTS == 1 ? value * weights[i] : value;
        one.totals[c] = is_kept ? term : identity();
      }
#if KIND == FIRST_MAXIMUM
      one.first = is_kept ? entries[i] : args.entries;
      FOR_EACH_COLUMN(c) one.winners[c] = one.first;
#endif
      join(state, one);
    }
  }
}

#if HAS_CHUNKS
layout(buffer_reference, buffer_reference_align = STATE_ALIGNMENT, std430) buffer StoredState { State state; };

// A slab's bundles follow its chunks.
#define PARTIAL_AT(number) StoredState(element_at(args.partials, (slab * (args.chunks + args.bundles) + (number)) * args.vectors + vector, STATE_PITCH)).state

// The chunks of `range`, with each of `bundles` in place of its own.
void add_partials(inout State state, Range range, Range bundles) {
  const Index count = bundles.end - bundles.first, gap = bundles.first * BUNDLE, end = range.end - count * (BUNDLE - 1);
  const int kLoads = KIND == FIRST_MAXIMUM || VECTOR == 8 ? 2 : 4;
  [[dont_unroll]] for (Index next = range.first + OWN_DEPTH; next < end; next += kLoads * DEPTH) {
    State parts[kLoads];
    [[unroll]] for (int i = 0; i < kLoads; ++i) {
      const Index own = max(min(next + i * DEPTH, end - 1), 0);
      parts[i] = PARTIAL_AT(own < gap ? own : own < gap + count ? args.chunks + bundles.first + own - gap : own + count * (BUNDLE - 1));
    }
    [[unroll]] for (int i = 0; i < kLoads; ++i) if (next + i * DEPTH < end) join(state, parts[i]);
  }
}

bool is_long(Range segment) { return segment.end - segment.first >= 2 * CHUNK; }

// The runs of `size` that lie wholly within a range.
Range runs_within(Range range, const int size) {
  const Range runs = Range(CEIL_DIV(range.first, size), range.end / size);
  return runs.first < runs.end ? runs : Range(0, 0);
}

bool is_in_long_segment(Range run) {
  Index segment = 0;
  for (Index left = args.segments; left > 1; left -= left / 2) {
    if (index_of(read_boundary(slab, segment + left / 2)) <= run.first) segment += left / 2;
  }
  const Range range = range_of(slab, segment);
  return is_long(range) && range.first <= run.first && run.end <= range.end;
}
#endif

#if DEPTH > 1
shared State states[THREADS];
#endif

// Gives the team's state to the threads of depth 0.
void join_team(inout State state) {
#if DEPTH > 1
  [[unroll]] for (int left = DEPTH / 2; left > 0; left /= 2) {
    if (OWN_DEPTH >= left && OWN_DEPTH < 2 * left) states[gl_LocalInvocationID.x] = state;
    barrier();
    if (OWN_DEPTH < left) join(state, states[gl_LocalInvocationID.x + left * LANES]);
  }
#endif
}

#if KIND == FIRST_MAXIMUM
// A NaN is the result only if it comes first. Bad offsets may have left anything in the state.
void settle_winners(inout State state, Index row) {
  const bool has_any = state.count > 0 && state.first >= 0 && state.first < args.entries;
  const Index first_row = has_any ? row_of(number_of(clamp(state.first, 0, args.entries - 1))) : 0;
  const uvec4 firsts = load_row(columns, first_row);
  FOR_EACH_COLUMN(c) {
    const Real first = Real(FROM_VALUES(firsts, c));
    const bool keeps_first = !has_any || first != first;
    state.totals[c] = keeps_first ? first : state.totals[c];
#if HAS_WINNERS
    const Index winner = keeps_first ? first_row : row_of(number_of(clamp(state.winners[c], 0, max(args.entries - 1, 0))));
    write_position(args.winners, (row * args.vectors + vector) * VECTOR + c, winner, SIZE_WINNERS);
#endif
  }
}
#endif

void main() {
  const Index unit = OWN_GROUP * (THREADS / (LANES * DEPTH)) + int(gl_LocalInvocationID.x / (LANES * DEPTH));
  Index item = min(unit, args.units - 1);
  const Index own_vector = peel(item, args.bands, args.bands_reciprocal) * LANES + int(gl_LocalInvocationID.x % LANES);
#if HAS_SLABS
  slab = item / args.items;
  item -= slab * args.items;
#endif
  vector = max(min(own_vector, args.vectors - 1), 0);
  columns = column_offsets(slab, vector);
  State state = no_state();
  bool is_needed = unit < args.units;

#if STAGE == SEGMENTS
  Index row = slab * args.segments + item;
#if HAS_TARGETS
  row = index_of(read_position(args.targets, item, SIZE_TARGETS));
  is_needed = is_needed && row < args.table_rows;
  row = min(row, args.table_rows - 1);
#endif
  Range range = range_of(slab, item), gap = Range(0, 0);
  if (!is_needed) range = gap;
#if HAS_CHUNKS
  if (is_long(range)) {
    const Range chunks = runs_within(range, CHUNK);
    gap = Range(chunks.first * CHUNK, chunks.end * CHUNK);
    add_partials(state, chunks, HAS_BUNDLES == 1 ? runs_within(chunks, BUNDLE) : Range(0, 0));
  }
#endif
  add_entries(state, range, gap);
  join_team(state);
  if (is_needed && OWN_DEPTH == 0) {
#if HAS_COUNTS
    if (own_vector == 0) write_position(args.counts, row, state.count, SIZE_COUNTS);
#endif
    if (own_vector < args.vectors) {
#if KIND == FIRST_MAXIMUM
      settle_winners(state, row);
#endif
      store_row(columns, row, state.totals, state.count);
    }
  }
#else
  const int kSpan = STAGE == CHUNKS ? CHUNK : CHUNK * BUNDLE;
  const Range run = Range(item * kSpan, (item + 1) * kSpan);
  is_needed = is_needed && is_in_long_segment(run);
  if (is_needed && STAGE == CHUNKS) add_entries(state, run, Range(0, 0));
  if (is_needed && STAGE == BUNDLES) add_partials(state, Range(item * BUNDLE, (item + 1) * BUNDLE), Range(0, 0));
  join_team(state);
  if (is_needed && OWN_DEPTH == 0 && own_vector < args.vectors) PARTIAL_AT((STAGE == CHUNKS ? 0 : args.chunks) + item) = state;
#endif
  report_faults();
}
