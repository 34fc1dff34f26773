// The loop over blocks. Each is fetched into registers while the one before is worked on.

const uint kRowsAtOnce = THREADS / ROW_THREADS, kRowTurns = CEIL_DIV(BN, kRowsAtOnce);
const uint kChunkTurns = WIDTH / CHUNK / ROW_THREADS;

uvec4 fetched[2][kRowTurns][kChunkTurns];

uint turn_row(const uint turn) { return THREAD / ROW_THREADS + turn * kRowsAtOnce; }
uint turn_chunk(const uint turn) { return THREAD % ROW_THREADS + turn * ROW_THREADS; }

uint stream_begin() { return kHoldsKeys && CAUSAL == 1 ? first_held : 0; }
uint stream_end() { return kHoldsKeys ? args.q_len : last_key_of(first_held + BM - 1) + 1; }

// Keys meet the queries of each member of their group in turn.
uint query_head(uint member) { return kHoldsKeys ? held_head * GROUP + min(member, GROUP - 1) : held_head; }

#if ROLE == FOR_DK_DV
const uint kStatisticTurns = CEIL_DIV(BN, THREADS);
uvec2 fetched_statistics[kStatisticTurns];

Rows streamed(const uint which, uint head) {
  return which == 0 ? ROWS_OF(q, batch, head, stream_end()) : ROWS_OF(grad_o, batch, head, stream_end());
}
#else
Rows streamed(const uint which, uint head) {
  return which == 0 ? ROWS_OF(k, batch, head / GROUP, stream_end()) : ROWS_OF(v, batch, head / GROUP, stream_end());
}
#endif

void fetch_block(uint head, uint first) {
  FOR_EACH(which, 2) FOR_EACH(r, kRowTurns) FOR_EACH(c, kChunkTurns) {
    fetched[which][r][c] = fetch(streamed(which, head), first + turn_row(r), turn_chunk(c), SIZE_OF_ROWS(which));
  }
#if ROLE == FOR_DK_DV
  FOR_EACH(i, kStatisticTurns) fetched_statistics[i] = fetch_statistics(head, first + THREAD + i * THREADS);
#endif
}

void stage_block(uint stage, uint first) {
  FOR_EACH(which, 2) FOR_EACH(r, kRowTurns) FOR_EACH(c, kChunkTurns) {
    const uvec4 bits = trim(fetched[which][r][c], first + turn_row(r) < stream_end(), turn_chunk(c), SIZE_OF_ROWS(which));
    if (BN % kRowsAtOnce == 0 || turn_row(r) < BN) blocks[block_at(stage, which, turn_row(r), turn_chunk(c))] = as_staged(bits);
  }
#if ROLE == FOR_DK_DV
  FOR_EACH(i, kStatisticTurns) {
    const uint row = THREAD + i * THREADS;
    const vec2 values = mix(vec2(-HIDDEN, 0), uintBitsToFloat(fetched_statistics[i]), bvec2(first + row < args.q_len));
    if (row < BN) staged_statistics[stage * BN + row] = values;
  }
#endif
}

// Whether any of the team's rows sees any of the step's.
bool is_needed(uint first) {
  const uint held = first_held + first_of_team();
  const bool is_in_sight = CAUSAL == 0 || (kHoldsKeys ? first + kStep > held : first < held + kTeamRows);
  return all(bvec3(held < held_count(), first < stream_end(), is_in_sight));
}

void stream(const bool is_direct) {
  const uint blocks_per_head = CEIL_DIV(stream_end() - min(stream_begin(), stream_end()), BN);
  uint member = 0, first = stream_begin();
  [[dont_unroll]] for (uint turn = 0; turn < blocks_per_head * (kHoldsKeys ? GROUP : 1); ++turn) {
    const uint stage = turn % STAGES, head = query_head(member), current = first;
    if (STAGES == 1) barrier();
    stage_block(stage, current);
    barrier();
    first += BN;
    if (kHoldsKeys && GROUP > 1) {
      member += uint(first >= stream_end());
      first = mix(first, stream_begin(), first >= stream_end());
    }
    fetch_block(query_head(member), first);
    [[dont_unroll]] for (uint i = 0; i < STEPS; ++i) {
      const uint row = min(i, STEPS - 1) * kStep;
      if (is_needed(current + row)) take_step(Step(stage, row, current + row, head, is_direct));
    }
  }
}

void main() {
  find_work();
  fetch_block(query_head(0), stream_begin());
  const bool is_direct = prepare_tiles();
  start();
  // Two copies of the loop, so that neither has the other's branches.
  if (is_direct) {
    stream(true);
  } else {
    stream(false);
  }
  finish();
}
