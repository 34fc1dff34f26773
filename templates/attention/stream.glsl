// The loop over blocks. Each is fetched into registers while the one before is worked on.

const uint kRowsAtOnce = THREADS / ROW_THREADS, kRowTurns = CEIL_DIV(BN, kRowsAtOnce);
const uint kChunkTurns = WIDTH / (JOINED * CHUNK) / ROW_THREADS;

Joined fetched[2][kRowTurns][kChunkTurns];

uint turn_row(const uint turn) { return THREAD / ROW_THREADS + turn * kRowsAtOnce; }
uint turn_chunk(const uint turn) { return THREAD % ROW_THREADS + turn * ROW_THREADS; }

#if SPLITS_KEYS
uint stream_begin() { return split * args.split_length; }
uint stream_end() { return min(stream_begin() + args.split_length, args.kv_len); }
#else
uint stream_begin() { return kHoldsKeys && CAUSAL == 1 ? first_held : 0; }
uint stream_end() { return kHoldsKeys ? args.q_len : last_key_of(first_held + BM - 1) + 1; }
#endif

// A turn takes one block. Keys meet each block of queries once for each member of their group.
const uint kMembers = kHoldsKeys ? GROUP : 1;
#if HAS_BLOCK_MASK
uint first_of(uint turn) { return unskipped(turn) / kMembers * BN; }
uint query_head(uint turn) { return held_head * kMembers + unskipped(turn) % kMembers; }
#else
uint first_of(uint turn) { return stream_begin() + turn / kMembers * BN; }
uint query_head(uint turn) { return held_head * kMembers + turn % kMembers; }
#endif

#if ROLE == FOR_DK_DV
const uint kStatisticTurns = CEIL_DIV(BN, THREADS);
Statistics fetched_statistics[kStatisticTurns];

Rows streamed(const uint which, uint head) {
  return which == 0 ? ROWS_OF(q, batch, head, stream_end()) : ROWS_OF(grad_o, batch, head, stream_end());
}
#else
Rows streamed(const uint which, uint head) {
  return which == 0 ? ROWS_OF(k, batch, head / GROUP, stream_end()) : ROWS_OF(v, batch, head / GROUP, stream_end());
}
#endif

// Rows past the end repeat the last. Their weights are zero.
void fetch_block(uint turn) {
  const uint head = query_head(turn), first = first_of(turn);
  FOR_EACH(which, 2) FOR_EACH(r, kRowTurns) FOR_EACH(c, kChunkTurns) {
    fetched[which][r][c] = fetch_joined(streamed(which, head), first + turn_row(r), turn_chunk(c), SIZE_OF_ROWS(which));
  }
#if ROLE == FOR_DK_DV
  FOR_EACH(i, kStatisticTurns) fetched_statistics[i] = fetch_statistics(head, first + THREAD + i * THREADS);
#endif
}

void stage_block(uint turn) {
  const uint stage = turn % STAGES, first = first_of(turn);
  FOR_EACH(which, 2) FOR_EACH(r, kRowTurns) FOR_EACH(c, kChunkTurns) {
    const Joined bits = trim_joined(fetched[which][r][c], turn_chunk(c), SIZE_OF_ROWS(which));
    if (BN % kRowsAtOnce == 0 || turn_row(r) < BN) put_in_block(block_at(stage, which, turn_row(r), turn_chunk(c)), bits);
  }
#if ROLE == FOR_DK_DV
  FOR_EACH(i, kStatisticTurns) {
    const uint row = THREAD + i * THREADS;
    const Statistics values = first + row < args.q_len ? fetched_statistics[i] : Statistics(vec4(-HIDDEN, 0, 0, 0));
    if (row < BN) staged_statistics[stage * BN + row] = values;
  }
#endif
}

// Whether any of the team's rows sees any of the step's. With SHARES a step has barriers, so the workgroup decides as one.
bool is_needed(uint first) {
#if SHARES > 1
  const uint held = first_held, kHeldRows = BM;
#else
  const uint held = first_held + first_of_team(), kHeldRows = kTeamRows;
#endif
  const bool is_in_sight = CAUSAL == 0 || (kHoldsKeys ? first + kStep > held : first < held + kHeldRows);
  return all(bvec3(held < held_count(), first < stream_end(), is_in_sight));
}

void stream(uint begin, uint end, const bool may_be_edge) {
  [[dont_unroll]] for (uint turn = begin; turn < end; ++turn) {
#if IS_FLEX
    begin_turn(turn);
#endif
    fetch_block(turn + 1);
    [[dont_unroll]] for (uint i = 0; i < STEPS; ++i) {
      const uint row = min(i, STEPS - 1) * kStep, first = first_of(turn) + row;
      if (may_be_edge ? is_needed(first) : true) take_step(Step(turn % STAGES, row, first, query_head(turn), may_be_edge));
    }
    if (STAGES == 1) barrier();
    stage_block(turn + 1);
    barrier();
  }
}

void main() {
  find_work();
#if REPAIRS
  if (!needs_repair()) return;
#endif
#if IS_FLEX
  plan_turns();
#endif
  fetch_block(0);
  prepare_tiles();
  start();
  if (DIRECT == 1) barrier();  // the strips' memory becomes the blocks'
  stage_block(0);
  barrier();
#if IS_FLEX
  const uint turns = all_turns;
#else
  const uint turns = CEIL_DIV(stream_end() - min(stream_begin(), stream_end()), BN) * kMembers;
#endif
  // With PEEL, the blocks that are wholly in sight have a loop of their own, which needs no branches.
#if !PEEL
  stream(0, turns, true);
#elif IS_FLEX
  stream(0, open_turns, false);
  stream(open_turns, turns, true);
#elif ROLE == FOR_DK_DV
  const uint edge_turns = CAUSAL == 1 ? min(CEIL_DIV(BM, BN) * kMembers, turns) : 0;
  stream(0, edge_turns, true);
  stream(edge_turns, turns, false);
#else
#if SPLITS_KEYS
  const uint inner_turns = (stream_end() - stream_begin()) / BN;
#else
  const uint inner_turns = (last_key_of(first_held) + 1) / BN;
#endif
  stream(0, inner_turns, false);
  stream(inner_turns, turns, true);
#endif
  finish();
}
