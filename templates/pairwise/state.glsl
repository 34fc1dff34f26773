// What is known of a row after some of its columns, which come in order.
//
// A ranked kind keeps its K first values, sorted. ARGMAX and LARGEST negate them; LARGEST_TOTAL does not, as that may
// lose the sign of a NaN. logsumexp keeps the maximum, and the sum of the exponentials relative to it.

#define WIDTH (K * RESULTS)
#define SIGNED(value) (KIND == ARGMAX || KIND == LARGEST ? -(value) : (value))

struct State {
  Real value[WIDTH];
#if IS_RANKED
  int column[WIDTH];  // -1 while the place is empty
#elif KIND == LOGSUMEXP
  Real scale[WIDTH];
#endif
};

State empty_state() {
  State state;
  const Real infinity = Real(uintBitsToFloat(0x7f800000u));
  [[unroll]] for (uint i = 0; i < WIDTH; ++i) {
    state.value[i] = KIND == SUM || KIND == MEAN ? 0 : KIND == MAX || KIND == LOGSUMEXP ? -infinity : infinity;
#if IS_RANKED
    state.value[i] = Real(uintBitsToFloat(0x7fc00000u));  // which fails every comparison, and so lets all values in
    state.column[i] = -1;
#elif KIND == LOGSUMEXP
    state.scale[i] = 0;
#endif
  }
  return state;
}

#if KIND == LARGEST_TOTAL
bool is_surely_behind(Real value, Real held) { return value < held; }

// From NaN through 0 and -0 to -NaN.
bool displaces(Real value, Real held, int held_column) {
  const bool is_negative = math_signbit(value) != 0, held_is_negative = math_signbit(held) != 0;
  const bool leads_its_sign = !isnan(is_negative ? value : held) && !(value <= held);
  return held_column < 0 || (is_negative == held_is_negative ? leads_its_sign : held_is_negative);
}
#elif IS_RANKED
bool is_surely_behind(Real value, Real held) { return value >= held; }

// A NaN comes first, but among the smallest last.
bool displaces(Real value, Real held, int held_column) {
  return held_column < 0 || (KIND == SMALLEST ? !isnan(value) && !(value >= held) : !isnan(held) && !(value >= held));
}
#endif

#if IS_RANKED
void insert(inout State state, Real value, int column) {
  if (is_surely_behind(value, state.value[K - 1])) return;
  bool takes_this = displaces(value, state.value[K - 1], state.column[K - 1]);
  [[unroll]] for (int rank = K - 1; rank >= 0; --rank) {
    const int before = rank > 0 ? rank - 1 : 0;
    const bool takes_earlier = rank > 0 && displaces(value, state.value[before], state.column[before]);
    state.value[rank] = takes_earlier ? state.value[before] : takes_this ? value : state.value[rank];
    state.column[rank] = takes_earlier ? state.column[before] : takes_this ? column : state.column[rank];
    takes_this = takes_earlier;
  }
}
#else
void accumulate(inout State state, const uint i, Real value, Real scale) {
#if KIND == SUM || KIND == MEAN
  state.value[i] += value;
#elif KIND == MIN
  state.value[i] = math_minimum(state.value[i], value);
#elif KIND == MAX
  state.value[i] = math_maximum(state.value[i], value);
#else
  // Equal infinities have no difference.
  const Real decay = math_exp(value == state.value[i] ? 0 : -abs(value - state.value[i]));
  const bool is_larger = value > state.value[i];
  state.scale[i] = fma(is_larger ? state.scale[i] : scale, decay, is_larger ? scale : state.scale[i]);
  state.value[i] = is_larger ? value : state.value[i];
#endif
}
#endif

void add_column(inout State state, Results results, int column) {
#if IS_RANKED
  insert(state, SIGNED(results.at[0]), column);
#else
  [[unroll]] for (uint i = 0; i < WIDTH; ++i) accumulate(state, i, results.at[i], 1);
#endif
}

#if !IS_RANKED
void add_state(inout State state, State later) {
  [[unroll]] for (uint i = 0; i < WIDTH; ++i) {
#if KIND == LOGSUMEXP
    accumulate(state, i, later.value[i], later.scale[i]);
#else
    accumulate(state, i, later.value[i], 1);
#endif
  }
}
#endif

void finish(State state, Position position, Index row) {
#if IS_RANKED
  [[unroll]] for (int rank = 0; rank < K; ++rank) store_rank(position, row, rank, SIGNED(state.value[rank]), state.column[rank]);
#else
  Results results;
  [[unroll]] for (uint i = 0; i < WIDTH; ++i) {
    results.at[i] = KIND == MEAN ? math_div(state.value[i], Real(args.n)) : state.value[i];
#if KIND == LOGSUMEXP
    results.at[i] += math_log(state.scale[i]);
#endif
  }
  store_results(position, row, results);
#endif
}

#if SPLIT > 1
// The workspace is [split][field][row of the batch], in elements as wide as a Real.
Address partial_at(uint split, uint field, Index row) {
  const Address first = advance(args.partials, split * (WIDTH * FIELDS) + field, uint(args.batch * args.m) * REAL_SIZE);
  return element_at(first, row, REAL_SIZE);
}

void store_partial(uint split, uint field, Index row, Real value) {
  uvec4 chunk = uvec4(0);
  PUT_REAL(chunk, 0, 1, value);
  store_bytes(partial_at(split, field, row), chunk, REAL_SIZE, REAL_SIZE);
}

Real load_partial(uint split, uint field, Index row) {
  return FROM_REAL(load_bytes(partial_at(split, field, row), REAL_SIZE, REAL_SIZE), 0);
}

void store_state(State state, uint split, Index row) {
  [[unroll]] for (uint i = 0; i < WIDTH; ++i) {
    store_partial(split, i, row, state.value[i]);
#if IS_RANKED
    Store4(partial_at(split, WIDTH + i, row)).at[0] = uint(state.column[i]);
#elif KIND == LOGSUMEXP
    store_partial(split, WIDTH + i, row, state.scale[i]);
#endif
  }
}

void add_stored_state(inout State state, uint split, Index row) {
#if IS_RANKED
  for (uint i = 0; i < WIDTH; ++i) {
    const int column = int(Load4(partial_at(split, WIDTH + i, row)).at[0]);
    const Real value = load_partial(split, i, row);
    if (column < 0 || is_surely_behind(value, state.value[K - 1])) break;
    insert(state, value, column);
  }
#else
  [[unroll]] for (uint i = 0; i < WIDTH; ++i) {
    accumulate(state, i, load_partial(split, i, row), KIND == LOGSUMEXP ? load_partial(split, WIDTH + i, row) : 1);
  }
#endif
}
#endif
