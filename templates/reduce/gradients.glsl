// The gradients of weight and bias, summed while a backward pass has its rows in registers. FUSED says whether a row has
// a weight PER_ELEMENT or PER_SEGMENT. A workgroup or a row leaves one copy of the sums
// in `partials`, as pairs of (weight, bias); reduce/sum_gradients.comp adds the copies.

#if FUSED != NOT_FUSED
const int kSums = FUSED == PER_ELEMENT ? VECTOR : 1;
Real2 gradients[LOADS][kSums];

layout(buffer_reference, buffer_reference_align = 8) writeonly buffer Pairs { Real2 at[]; };

void clear_gradients() {
  [[unroll]] for (int i = 0; i < LOADS * kSums; ++i) gradients[i / kSums][i % kSums] = Real2(0);
}

void add_to_gradients(int load, int e, Element element, Real3 c, bool is_counted) {
  const Real2 terms = Real2(fma(difference(element.x, element.mean), element.rstd, -c.z) * element.dy, element.dy);
  gradients[load][e % kSums] += mix(Real2(0), terms, bvec2(is_counted));
}
#else
void clear_gradients() {}
void add_to_gradients(int load, int e, Element element, Real3 c, bool is_counted) {}
#endif

#if FUSED == PER_ELEMENT
shared Real2 team_sums[TEAMS][LANES * VECTOR];

void store_element_gradients(uint copy) {
  [[unroll]] for (int load = 0; load < LOADS; ++load) {
    if (load > 0) barrier();
    [[unroll]] for (int e = 0; e < VECTOR; ++e) team_sums[team][lane * VECTOR + e] = gradients[load][e];
    barrier();
    for (int i = thread; i < LANES * VECTOR; i += THREADS) {
      Real2 sum = Real2(0);
      [[unroll]] for (int other = 0; other < TEAMS; ++other) sum += team_sums[other][i];
      const int position = load * LANES * VECTOR + i;
      if (position < args.run_length) Pairs(args.partials).at[int(copy) * int(args.run_length) + position] = sum;
    }
  }
}
#elif FUSED == PER_SEGMENT
shared Real2 chunk_sums[TEAMS][kTile];

// Each share of the lanes takes a segment at a time.
void store_segment_gradients(Unit unit) {
  [[unroll]] for (int load = 0; load < LOADS; ++load) chunk_sums[team][load * LANES + lane] = gradients[load][0];
  barrier();
  const int segments = int(args.count / args.run_length), along = int(args.chunks) / segments;
  for (int first = 0; first < segments; first += kShares) {
    const int segment = first + lane / SHUFFLE;
    Real2 sum = Real2(0);
    for (int i = lane % SHUFFLE; i < along; i += SHUFFLE) sum += chunk_sums[team][min(segment, segments - 1) * along + i];
    States states = States(Real3(sum, 0));
    states = combine_neighbours(states, SHUFFLE);
    if (unit.exists && segment < segments && lane % SHUFFLE == 0) {
      Pairs(args.partials).at[int(unit.offsets[kRow]) * segments + segment] = states[0].xy;
    }
  }
}
#endif
