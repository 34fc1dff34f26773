// A thread bisects for ITEMS values at once, so that their probes are in flight together. A workgroup takes a `span` of
// values. If they have one row, it first copies the NODES - 1 probes that any search starts with to shared memory.

#include "search/operands.glsl"

Index middle_of(Index low, Index high) { return low + (high - low >> 1); }

#if NODES > 1
// Node 1 is the first probe, and the children of n are 2 n and 2 n + 1. So those of one level lie in different banks.
shared Real tree[NODES];

void plant_tree(Index row_start) {
  [[unroll]] for (uint i = 0; i < CEIL_DIV(NODES, THREADS); ++i) {
    const uint node = clamp(i * THREADS + gl_LocalInvocationID.x, 1u, NODES - 1u);
    Index low = 0, high = args.row_length;
    for (int bit = findMSB(node) - 1; bit >= 0; --bit) {
      const Index middle = middle_of(low, high);
      const bool is_right = (node >> bit & 1) == 1;
      low = is_right ? middle + 1 : low;
      high = is_right ? high : middle;
    }
    const Real probe = READ(SORTED, args.sorted, row_start + min(middle_of(low, high), args.row_length - 1));
    if (node == i * THREADS + gl_LocalInvocationID.x) tree[node] = probe;
  }
  barrier();
}
#endif

struct Quest {
  Real value;
  Index row_start, low, high;
  bool has_met;
};

// Returns whether it went right. A search that has ended stays where it is.
bool narrow(inout Quest quest, Real probe, const bool may_have_ended) {
  const Index middle = middle_of(quest.low, quest.high);
  const bool is_open = may_have_ended ? quest.low < quest.high : true, is_past = goes_right(probe, quest.value);
  const bool is_right = is_open && is_past, meets = probe == quest.value;
  quest.low = is_right ? middle + 1 : quest.low;
  quest.high = is_right ? quest.high : middle;
  quest.has_met = quest.has_met || meets;
  return is_right;
}

void main() {
#if NODES > 1
  Index row = OWN_GROUP;
  const Index column = peel(row, args.spans, args.spans_reciprocal) * args.span;
  const Index start = row * args.width + column, end = start + min(args.span, args.width - column);
  plant_tree(row * args.row_length);
#else
  const Index start = OWN_GROUP * args.span, end = min(start + args.span, args.count);
#endif
  [[dont_unroll]] for (Index first = start + int(gl_LocalInvocationID.x); first < end; first += ITEMS * THREADS) {
    Quest quests[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; ++i) {
      const Index at = min(first + i * THREADS, end - 1);
#if NODES == 1
      const Index row = HAS_ROWS == 1 ? divide(at, args.width, args.width_reciprocal) : 0;
#endif
#if HAS_VALUES
      const Real value = READ(VALUES, args.values, at);
#else
      const Real value = Real(at - row * args.width);
#endif
      quests[i] = Quest(value, row * args.row_length, 0, args.row_length, false);
    }
#if NODES > 1
    uint nodes[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; ++i) nodes[i] = 1;
    for (int level = 1; level < findMSB(NODES); ++level) {
      [[unroll]] for (int i = 0; i < ITEMS; ++i) nodes[i] = 2 * nodes[i] + uint(narrow(quests[i], tree[nodes[i]], false));
    }
    // Only the tree's last level may have gaps.
    [[unroll]] for (int i = 0; i < ITEMS; ++i) narrow(quests[i], tree[nodes[i]], true);
#endif
#if HAS_SORTED
    [[dont_unroll]] for (uint step = findMSB(NODES); step < args.steps; ++step) {
      Real probes[ITEMS];
      [[unroll]] for (int i = 0; i < ITEMS; ++i) {
        const Index middle = clamp(middle_of(quests[i].low, quests[i].high), 0, args.row_length - 1);
        probes[i] = READ(SORTED, args.sorted, quests[i].row_start + middle);
      }
      [[unroll]] for (int i = 0; i < ITEMS; ++i) narrow(quests[i], probes[i], true);
    }
#endif
    [[unroll]] for (int i = 0; i < ITEMS; ++i) {
      if (first + i * THREADS < end) WRITE(FOUND, args.found, first + i * THREADS, RESULT(quests[i].low, quests[i].has_met))
    }
  }
}
