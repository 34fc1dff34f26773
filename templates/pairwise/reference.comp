// What candidates are compared with: a thread for each row, and the textbook's passes over its columns.

#include "pairwise/operands.glsl"

Position position;
Row row;

Results at(int column) { return evaluate(row, load_column(position, column)); }

// Whether a value is ranked before one of an earlier column.
bool precedes(Real later, Real earlier) {
  if (KIND == LARGEST_TOTAL) {
    if (math_signbit(later) != math_signbit(earlier)) return math_signbit(later) == 0;
    if (isnan(later) != isnan(earlier)) return isnan(math_signbit(later) == 0 ? later : earlier);
    return later > earlier;
  }
  if (isnan(later) || isnan(earlier)) return isnan(later) != isnan(earlier) && isnan(KIND == SMALLEST ? earlier : later);
  return KIND == ARGMAX || KIND == LARGEST ? later > earlier : later < earlier;
}

void select_ranks(Index index) {
  Real values[K + 1];
  int columns[K + 1];
  for (int column = 0; column < args.n; ++column) {
    const Real value = at(column).at[0];
    int rank = min(column, K);
    for (; rank > 0 && precedes(value, values[rank - 1]); --rank) {
      values[rank] = values[rank - 1];
      columns[rank] = columns[rank - 1];
    }
    values[rank] = value;
    columns[rank] = column;
  }
  for (int rank = 0; rank < K; ++rank) store_rank(position, index, rank, values[rank], columns[rank]);
}

Results extremes() {
  Results results = at(0);
  for (int column = 1; column < args.n; ++column) {
    const Results next = at(column);
    [[unroll]] for (uint i = 0; i < RESULTS; ++i) {
      results.at[i] = KIND == MIN ? math_minimum(results.at[i], next.at[i]) : math_maximum(results.at[i], next.at[i]);
    }
  }
  return results;
}

// With Kahan's compensation. For logsumexp, of the exponentials less the shifts.
Results sums(Results shifts) {
  precise Results results, lost;
  [[unroll]] for (uint i = 0; i < RESULTS; ++i) results.at[i] = lost.at[i] = 0;
  for (int column = 0; column < args.n; ++column) {
    const Results next = at(column);
    [[unroll]] for (uint i = 0; i < RESULTS; ++i) {
      precise const Real term = (KIND == LOGSUMEXP ? math_exp(next.at[i] - shifts.at[i]) : next.at[i]) - lost.at[i];
      precise const Real sum = results.at[i] + term;
      lost.at[i] = math_is_finite(sum) ? sum - results.at[i] - term : 0;
      results.at[i] = sum;
    }
  }
  return results;
}

void main() {
  const Index item = Index(args.first_group + gl_WorkGroupID.x) * THREADS + int(gl_LocalInvocationID.x);
  if (item >= args.batch * args.m) return;
  position = position_of(item / args.m);
  row = load_row(position, item % args.m);
#if IS_RANKED
  select_ranks(item % args.m);
#elif KIND == MIN || KIND == MAX
  store_results(position, item % args.m, extremes());
#else
  Results shifts = KIND == LOGSUMEXP ? extremes() : at(0);
  [[unroll]] for (uint i = 0; i < RESULTS; ++i) shifts.at[i] = isinf(shifts.at[i]) ? 0 : shifts.at[i];
  Results results = sums(shifts);
  [[unroll]] for (uint i = 0; i < RESULTS; ++i) {
    if (KIND == MEAN) results.at[i] = math_div(results.at[i], Real(args.n));
    if (KIND == LOGSUMEXP) results.at[i] = shifts.at[i] + math_log(results.at[i]);
  }
  store_results(position, item % args.m, results);
#endif
}
