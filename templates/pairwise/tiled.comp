// A pairwise reduction that stores none of its pairs.
//
//   workgroup   THREADS x ROWS rows, and one of SPLIT runs of columns, which pass through shared memory TILE at a time
//   thread      ROWS rows in registers. All threads read the same column, which shared memory broadcasts.

#include "pairwise/operands.glsl"
#include "pairwise/state.glsl"

shared Real4 tile[TILE * QUADS];

void stage_tile(Position position, int first, int count) {
  for (int i = int(gl_LocalInvocationID.x); i < count; i += THREADS) {
    const Column column = load_column(position, first + i);
    [[unroll]] for (int quad = 0; quad < QUADS; ++quad) {
      tile[i * QUADS + quad] = Real4(column.at[4 * quad], column.at[4 * quad + 1], column.at[4 * quad + 2], column.at[4 * quad + 3]);
    }
  }
}

Column staged_column(int i) {
  Column column;
  [[unroll]] for (int quad = 0; quad < QUADS; ++quad) {
    const Real4 values = tile[i * QUADS + quad];
    [[unroll]] for (int e = 0; e < 4; ++e) column.at[4 * quad + e] = values[e];
  }
  return column;
}

Row rows[ROWS];
State states[ROWS];

void visit(int first, int i) {
  const Column column = staged_column(i);
  [[unroll]] for (int r = 0; r < ROWS; ++r) add_column(states[r], evaluate(rows[r], column), first + i);
}

void main() {
  const uint group = args.first_group + gl_WorkGroupID.x, blocks = uint(CEIL_DIV(args.m, THREADS * ROWS));
  const uint split = group / blocks % SPLIT;
  const Index item = Index(group / blocks / SPLIT);
  const Index first_row = Index(group % blocks) * (THREADS * ROWS) + int(gl_LocalInvocationID.x);
  const Position position = position_of(item);
  // Sums start afresh in each tile, so that no chain of additions is long.
  State totals[ROWS];
  [[unroll]] for (int r = 0; r < ROWS; ++r) {
    rows[r] = load_row(position, min(first_row + r * THREADS, args.m - 1));
    states[r] = totals[r] = empty_state();
  }

  const int end = min(int(split + 1) * args.run, args.n);
  for (int first = int(split) * args.run; first < end; first += TILE) {
    const int count = min(end - first, TILE);
    barrier();
    stage_tile(position, first, count);
    barrier();
    int i = 0;
#if UNROLL > 1
    [[dont_unroll]] for (; i + UNROLL <= count; i += UNROLL) {
      [[unroll]] for (int u = 0; u < UNROLL; ++u) visit(first, i + u);
    }
#endif
    [[dont_unroll]] for (; i < count; ++i) visit(first, i);
#if !IS_RANKED
    [[unroll]] for (int r = 0; r < ROWS; ++r) {
      add_state(totals[r], states[r]);
      states[r] = empty_state();
    }
#endif
  }

  [[unroll]] for (int r = 0; r < ROWS; ++r) {
    const Index row = first_row + r * THREADS;
#if IS_RANKED
    totals[r] = states[r];
#endif
#if SPLIT > 1
    if (row < args.m) store_state(totals[r], split, item * args.m + row);
#else
    if (row < args.m) finish(totals[r], position, row);
#endif
  }
}
