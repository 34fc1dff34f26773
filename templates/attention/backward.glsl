// The gradients. Both roles compute the weights again, so that each result has one writer and needs no atomics:
//
//   P = exp(logit - logsumexp)    dS = P * (grad_output V^T - delta)    dQ = dS K    dK = dS^T Q    dV = P^T grad_output
//
// An additive mask or a score mod may make a whole row's logits huge, and rounding then takes the count of keys from its
// logsumexp. So with CORRECTS_ROWS, FOR_DQ goes first, and sums each row's P. One over that sum corrects its own results,
// and the P of FOR_DK_DV.

Address statistics_at(uint head, uint query) { return advance(args.statistics, query_index(batch, head, query), kStatisticsBytes); }

Statistics fetch_statistics(uint head, uint query) {
  FIND_QUERY(head, query);
  const uint bytes = kHoldsKeys ? kStatisticsBytes : 8;
  return Statistics(uintBitsToFloat(load_bytes(statistics_at(head, min(query, args.q_len - 1)), bytes, bytes)));
}

#if ROLE == FOR_DQ
Fragment logsumexps[kRows], deltas[kRows], totals[kRows];

void start() {
  hold(0, QUERY_ROWS_OF(q, batch, held_head));
  hold(1, QUERY_ROWS_OF(grad_o, batch, held_head));
  const Fragment places = find_places();
  FOR_EACH(i, kRows) {
    logsumexps[i] = deltas[i] = places;
    totals[i] = Fragment(0);
    FOR_EACH_ELEMENT(e) {
      const Statistics values = fetch_statistics(held_head, first_held + place_of(places[e], i, 0).x);
      logsumexps[i][e] = values.x;
      deltas[i][e] = values.y;
    }
  }
}

#if SPLITS_KEYS
void finish() { store_partials(logsumexps, totals); }
#else
void correct_rows() {
  const Fragment places = find_places();
  FOR_EACH(i, kRows) {
    Fragment factors = across_rows(totals[i], false);
    FOR_EACH_ELEMENT(e) {
      factors[e] = factors[e] == 0 ? 0 : 1 / factors[e];
      const uint query = first_held + place_of(places[e], i, 0).x;
      if (all(bvec3(leads_row(places[e]), query < args.q_len, slice == 0))) {
        store_bits(statistics_at(held_head, query), 2, floatBitsToUint(factors[e]), F32);
      }
    }
    scale_sums(i, factors);
  }
}

void finish() {
  if (CORRECTS_ROWS == 1) correct_rows();
  store_sums(0, ROWS_OF(dq, batch, held_head, args.q_len), HEAD_DIM, args.scale * KEEP_SCALE);
}
#endif
#else
void start() {
  hold(0, ROWS_OF(k, batch, held_head, args.kv_len));
  hold(1, ROWS_OF(v, batch, held_head, args.kv_len));
}

void finish() {
  store_sums(0, ROWS_OF(dk, batch, held_head, args.kv_len), HEAD_DIM, args.scale * KEEP_SCALE);
  store_sums(1, ROWS_OF(dv, batch, held_head, args.kv_len), VALUE_DIM, KEEP_SCALE);
}
#endif

void take_step(Step step) {
  find_logits(step);
  multiply(1, step);
  const Fragment places = find_places();
  FOR_EACH(i, kRows) FOR_EACH(j, kColumns) FOR_EACH_ELEMENT(e) {
    const uvec2 pair = pair_of(step, places[e], i, j);
#if ROLE == FOR_DQ
    const vec2 statistics = vec2(logsumexps[i][e], deltas[i][e]);
#else
    const Statistics statistics = staged_statistics[step.stage * BN + step.row + place_of(places[e], i, j).y];
#endif
    const bool is_kept = survives(batch, step.head, pair.x, pair.y);
    float weight = weigh(scores[0][i][j][e], statistics.x);
#if CORRECTS_ROWS && ROLE == FOR_DQ
    totals[i][e] += weight;
#elif CORRECTS_ROWS
    weight *= statistics.z;
#endif
    scores[0][i][j][e] = weight * (mix(0.0, scores[1][i][j][e], is_kept) - statistics.y);
#if HAS_SLOPE
    scores[0][i][j][e] *= mix(slopes[i][j][e], 0.0, weight == 0);  // a hidden score's may be NaN
#endif
    scores[1][i][j][e] = mix(0.0, weight, is_kept);
  }
  FOR_EACH(which, kSums) accumulate(which, which, step);
}
