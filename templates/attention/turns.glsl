// The turns that stream.glsl takes for FlexAttention. The open ones, in which no score is hidden, come first.

uint this_turn, open_turns, all_turns;

#if HAS_BLOCK_MASK
#include "attention/tours.glsl"

const uint kCellTurns = kStreamedCell / BN;

// The stops of this turn and of the next two. The last is loaded early, so that no fetch waits for it.
uint stops[3];

Load4 own_tour() { return Load4(tour_at(mask_of(batch, held_head, args.heads / kStopsPerCell) * held_cells() + first_held / kHeldCell)); }

// Past the tour's end it may be any number. Such a block is fetched, from within the tensor, but never used.
uint load_stop(uint turn) { return own_tour().at[2 + min(turn / kCellTurns, most_stops() - 1)]; }

void plan_turns() {
  this_turn = 0;
  open_turns = own_tour().at[0] * kCellTurns;
  all_turns = own_tour().at[1] * kCellTurns;
  stops[0] = stops[1] = load_stop(0);
  stops[2] = load_stop(1);
}

void begin_turn(uint turn) {
  this_turn = turn;
  stops = uint[](stops[1], stops[2], load_stop(turn + 2));
}

// Where this turn, or the next, would come if no block were skipped.
uint unskipped(uint turn) {
  const uint stop = turn == this_turn ? stops[0] : stops[1];
  return (stop / kStopsPerCell * kCellTurns + turn % kCellTurns) * kStopsPerCell + stop % kStopsPerCell;
}
#else
const bool kCellsFit = true;

void plan_turns() {
  const uint count = kHoldsKeys ? args.q_len : args.kv_len, members = kHoldsKeys ? GROUP : 1;
  open_turns = HAS_MASK_MOD == 1 ? 0 : count / BN * members;
  all_turns = CEIL_DIV(count, BN) * members;
}

void begin_turn(uint turn) { this_turn = turn; }
#endif
