// Counts the tickets of each unit of one LEVEL, and notes bad weights in the first of the runtime's counters.

#include "categorical/weights.glsl"

const int kLanes = LEVEL == 0 ? LANES : TOP_LANES, kShare = LEVEL == 0 ? SHARE : TOP_SHARE;

shared uint largest[THREADS / kLanes];
shared uvec2 sums[2][THREADS];

void main() {
  const int thread = int(gl_LocalInvocationID.x), team = thread / kLanes, lane = thread % kLanes;
  const Index per_row = LEVEL == TOP_LEVEL ? 1 : args.chunks, units = args.rows * per_row;
  const Index own_unit = OWN_GROUP * (THREADS / kLanes) + team, unit = min(own_unit, units - 1);
  const Index row = unit / per_row, first = unit % per_row * CHUNK + lane * kShare;
  if (lane == 0) largest[team] = 0;
  barrier();
  Weight weights[kShare];
  [[unroll]] for (int i = 0; i < kShare; ++i) weights[i] = weight_at(LEVEL, row, first + i);
  uint scale = 0, faults = 0;
  [[unroll]] for (int i = 0; i < kShare; ++i) {
    scale = max(scale, weights[i].exponent);
    faults |= uint(weights[i].is_bad);
  }
  atomicMax(largest[team], scale);
  barrier();
  scale = largest[team];
  uint64_t end = 0;
  [[unroll]] for (int i = 0; i < kShare; ++i) end += tickets_of(weights[i], scale);
  for (int step = 0; 1 << step < kLanes; ++step) {
    sums[step % 2][thread] = unpackUint2x32(end);
    barrier();
    if (lane >= 1 << step) end += packUint2x32(sums[step % 2][thread - (1 << step)]);
  }
  if (own_unit >= units) return;
  Store8(end_at(LEVEL, unit, lane)).at[0] = unpackUint2x32(end);
  if (lane == 0) Store4(scale_at(LEVEL, unit)).at[0] = scale;
  if (faults != 0 || LEVEL == TOP_LEVEL && lane == kLanes - 1 && end == 0) atomicOr(Faults(args.counters).faults, 1);
}
