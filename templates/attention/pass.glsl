// One ROLE, on the tiles that registers.glsl or fragments.glsl has defined:
//
//   Fragment                 a piece of a matrix of scores, of which this thread has some elements
//   scores[which][i][j]      kRows x kColumns of them: the team's rows by the rows of a step
//   place_of(place, i, j)    an element's held row and its row in the step, given its element of find_places()
//   multiply, accumulate     scores = held * step^T, and sums += scores * step
//   across_rows              each element becomes the maximum or the sum of its row

// The query and the key of a score.
uvec2 pair_of(Step step, float place, const uint i, const uint j) {
  const uvec2 pair = uvec2(first_held, step.first) + place_of(place, i, j);
  return kHoldsKeys ? pair.yx : pair;
}

#if IS_FLEX
#include "attention/turns.glsl"
#endif
#if HAS_SLOPE
Fragment slopes[kRows][kColumns];
#endif

void find_logits(Step step) {
  multiply(0, step);
  const Fragment places = find_places();
#if HAS_SLOPE
  FOR_EACH(i, kRows) FOR_EACH(j, kColumns) slopes[i][j] = places;
#endif
  FOR_EACH(i, kRows) FOR_EACH(j, kColumns) FOR_EACH_ELEMENT(e) {
    const uvec2 pair = pair_of(step, places[e], i, j);
#if HAS_SLOPE
    const vec2 modified = logit_and_slope(scores[0][i][j][e], batch, step.head, pair);
    scores[0][i][j][e] = modified.x;
    slopes[i][j][e] = modified.y;
#else
    scores[0][i][j][e] = logit(scores[0][i][j][e], batch, step.head, pair.x, pair.y);
#endif
  }
#if IS_FLEX
  [[branch]] if (step.may_be_edge ? this_turn >= open_turns : false) {
    const Fragment edge_places = find_places();
    const uvec2 corner = kHoldsKeys ? uvec2(step.first, first_held) : uvec2(first_held, step.first);
    FOR_EACH(i, kRows) FOR_EACH(j, kColumns) FOR_EACH_ELEMENT(e) {
      const uvec2 pair = pair_of(step, edge_places[e], i, j);
      scores[0][i][j][e] = mix(HIDDEN, scores[0][i][j][e], is_seen(batch, step.head, pair, kCellsFit ? corner : pair));
    }
  }
#else
  // Queries past the end need no hiding: their results are dropped, or their logsumexp is infinite.
  const uint held = first_held + first_of_team();
  const bool is_edge = kHoldsKeys ? CAUSAL == 1 && step.first + 1 < held + kTeamRows : step.first + kStep - 1 > last_key_of(held);
  [[branch]] if (step.may_be_edge ? is_edge : false) {
    const Fragment edge_places = find_places();
    FOR_EACH(i, kRows) FOR_EACH(j, kColumns) FOR_EACH_ELEMENT(e) {
      const uvec2 pair = pair_of(step, edge_places[e], i, j);
      scores[0][i][j][e] = mix(scores[0][i][j][e], HIDDEN, pair.y > last_key_of(pair.x));
    }
  }
#endif
}

#if SPLITS_KEYS
void store_partials(Fragment references[kRows], Fragment totals[kRows]) {
  const Fragment places = find_places();
  FOR_EACH(i, kRows) {
    const Fragment whole = across_rows(totals[i], false);
    FOR_EACH_ELEMENT(e) {
      if (all(bvec2(leads_row(places[e]), slice == 0))) {
        store_partial(first_held + place_of(places[e], i, 0).x, PARTIAL_QUADS, vec4(references[i][e], whole[e], 0, 0));
      }
    }
  }
  store_partial_sums();
}
#endif

#if ROLE == FOR_OUTPUT
#include "attention/forward.glsl"
#else
#include "attention/backward.glsl"
#endif
#include "attention/stream.glsl"
