// Online softmax. Weights are relative to a reference for each row, which need only be near the row's maximum. It
// moves when a logit passes it by kSlack, so most steps exchange nothing between threads and rescale nothing.

const float kSlack = 5.5 * kPerNat;  // weights stay under 256

Fragment references[kRows], totals[kRows];

void start() {
  hold(0, QUERY_ROWS_OF(q, batch, held_head));
  FOR_EACH(i, kRows) {
    references[i] = Fragment(kLowest);
    totals[i] = Fragment(0);
  }
}

void follow_maxima() {
  Fragment peaks[kRows];
  float excess = HIDDEN;
  FOR_EACH(i, kRows) {
    peaks[i] = references[i];
    FOR_EACH(j, kColumns) FOR_EACH_ELEMENT(e) peaks[i][e] = max(peaks[i][e], scores[0][i][j][e]);
    FOR_EACH_ELEMENT(e) excess = max(excess, peaks[i][e] - references[i][e]);
  }
  [[branch]] if (any_on_rows(excess > kSlack)) {
    FOR_EACH(i, kRows) {
      const Fragment raised = across_rows(peaks[i], true);
      Fragment decay = raised;
      FOR_EACH_ELEMENT(e) {
        decay[e] = weigh(references[i][e], raised[e]);
        totals[i][e] *= decay[e];
      }
      scale_sums(i, decay);
      references[i] = raised;
    }
  }
}

void take_step(Step step) {
  find_logits(step);
  follow_maxima();
  const Fragment places = find_places();
  FOR_EACH(i, kRows) FOR_EACH(j, kColumns) FOR_EACH_ELEMENT(e) {
    const uvec2 pair = pair_of(step, places[e], i, j);
    const float weight = weigh(scores[0][i][j][e], references[i][e]);
    totals[i][e] += weight;
    scores[0][i][j][e] = mix(0.0, weight, survives(batch, step.head, pair.x, pair.y));
  }
  accumulate(0, 1, step);
}

#if SPLITS_KEYS
void finish() { store_partials(references, totals); }
#else
void finish() {
  const Fragment places = find_places();
  FOR_EACH(i, kRows) {
    Fragment factors = across_rows(totals[i], false);
    FOR_EACH_ELEMENT(e) {
      const uint query = first_held + place_of(places[e], i, 0).x;
      if (all(bvec3(leads_row(places[e]), query < args.q_len, slice == 0))) {
        store_logsumexp(batch, held_head, query, references[i][e], factors[e]);
      }
      factors[e] = normaliser(factors[e]);
    }
    scale_sums(i, factors);
  }
  store_sums(0, ROWS_OF(o, batch, held_head, args.q_len), VALUE_DIM, 1);
}
#endif
