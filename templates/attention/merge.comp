// Joins what the splits of the keys have left, in a fixed order, into the output or the queries' gradient.
//
//   team     LANES threads, which share four neighbouring results and take turns over the splits

#include "attention/operands.glsl"
#include "attention/logits.glsl"

#define FOR_EACH(name, count) [[unroll]] for (uint name = 0; name < (count); ++name)

const uint kTeams = THREADS / LANES, kBatch = 4;  // the loads of a batch are in flight together

shared vec4 lane_sums[LANES][kTeams];
shared vec2 lane_weights[LANES][kTeams];

vec4 sums = vec4(0);
float reference = kLowest, total = 0;

// `weights` are a reference and a total. Going backward, all splits have the same reference.
void add(vec4 more, vec2 weights) {
#if ROLE == FOR_OUTPUT
  const float peak = max(reference, weights.x), decay = weigh(reference, peak), factor = weigh(weights.x, peak);
  reference = peak;
#else
  const float decay = 1, factor = 1;
#endif
  sums = sums * decay + more * factor;
  total = total * decay + weights.y * factor;
}

void finish(uint batch, uint head, uint query, uint quad) {
#if ROLE == FOR_OUTPUT
  if (quad == 0) store_logsumexp(batch, head, query, reference, total);
  store(ROWS_OF(o, batch, head, args.q_len), query, quad, VALUE_DIM, make_chunk(sums * normaliser(total), vec4(0), DTYPE));
#else
  const float correction = CORRECTS_ROWS == 0 ? 1 : total == 0 ? 0 : 1 / total;  // see backward.glsl
  if (CORRECTS_ROWS == 1 && quad == 0) {
    store_bits(advance(args.statistics, query_index(batch, head, query), kStatisticsBytes), 2, floatBitsToUint(correction), F32);
  }
  store(ROWS_OF(dq, batch, head, args.q_len), query, quad, HEAD_DIM, make_chunk(sums * correction * (args.scale * KEEP_SCALE), vec4(0), DTYPE));
#endif
}

void main() {
  const uint lane = gl_LocalInvocationIndex / kTeams, team = gl_LocalInvocationIndex % kTeams, kv_heads = args.heads / GROUP;
  const uint wanted = (args.first_group + gl_WorkGroupID.x) * kTeams + team;
  const uint item = min(wanted, args.batch * args.heads * args.q_len * PARTIAL_QUADS - 1), quad = item % PARTIAL_QUADS;
  const uint group = item / PARTIAL_QUADS / QUERY_ROWS, batch = group / kv_heads;
  uint row = item / PARTIAL_QUADS % QUERY_ROWS, head = group % kv_heads * GROUP;

  [[dont_unroll]] for (uint first = lane; first < args.splits; first += kBatch * LANES) {
    vec4 parts[kBatch];
    vec2 weights[kBatch];
    FOR_EACH(i, kBatch) {
      const uint split = min(first + i * LANES, args.splits - 1);
      parts[i] = uintBitsToFloat(Load16(partial_at(batch, head, row, split, quad)).at[0]);
      weights[i] = uintBitsToFloat(Load8(partial_at(batch, head, row, split, PARTIAL_QUADS)).at[0]);
    }
    FOR_EACH(i, kBatch) {
      const bool exists = first + i * LANES < args.splits;
      add(mix(vec4(0), parts[i], bvec4(exists)), mix(vec2(kLowest, 0), weights[i], bvec2(exists)));
    }
  }
  lane_sums[lane][team] = sums;
  lane_weights[lane][team] = vec2(reference, total);
  barrier();
  if (lane > 0 || wanted != item) return;
  FOR_EACH(other, LANES - 1) add(lane_sums[other + 1][team], lane_weights[other + 1][team]);
  FIND_QUERY(head, row);
  finish(batch, head, row, quad);
}
