// What candidates are compared with: a thread takes a part of the mask, element by element. One pass counts each part's
// marks, and the next writes.

#include "compact/operands.glsl"

bool is_marked(Index at) {
  if (MARKS == NONZERO) return READ(MASK, args.mask, at) != 0;
  return at == 0 || READ(MASK, args.mask, at) != READ(MASK, args.mask, max(at - 1, 0));
}

void main() {
  const Index start = OWN_ITEM * args.part_length, end = min(start + args.part_length, args.count);
  Index rank = 0;
#if COUNTS
  for (Index at = start; at < end; ++at) rank += int(is_marked(min(at, args.count - 1)));
  if (OWN_ITEM < args.parts) write_long(args.tally, OWN_ITEM, words_of(rank));
#else
  Index total = 0;
  for (Index part = 0; part < args.parts; ++part) {
    if (part == OWN_ITEM) rank = total;
    total += index_of(read_long(args.tally, min(part, args.parts - 1)));
  }
  for (Index next = start; next < end; ++next) {
    const Index at = min(next, args.count - 1);
    const bool marked = is_marked(at);
#if HAS_SPREAD
    const Real taken = READ(PICKED, args.picked, min(rank, args.room - 1));
    WRITE(SPREAD, args.spread, at, marked && rank < args.room ? taken : READ(WHOLE, args.whole, at))
#elif HAS_PICKED
    if (marked && rank < args.room) WRITE(PICKED, args.picked, rank, READ(WHOLE, args.whole, at))
#endif
#if HAS_COORDINATES
    if (marked) write_coordinates(rank, at);
#endif
    rank += int(marked);
#if HAS_RANKS
    WRITE(RANKS, args.ranks, at, rank - 1)
#endif
  }
  if (LISTS == 1) fill_lists(total);
#endif
}
