// Results that combine several taps: pooling, interpolation, and every backward pass.
//
// A thread takes its taps in unrolled batches of BATCH_Z x BATCH_Y x BATCH_X, and loops only along the axes where one
// batch may not be enough. A large window is shared by a team of LANES threads, and by SPLIT workgroups, whose partial
// results a final pass combines. Together they form a grid of LANES_Z x LANES_Y x LANES_X over the window.

#include "window/taps.glsl"
#include "window/peaks.glsl"

#define TRACKS_PLACES (FORM == PEAK && HAS_INDICES == 1)
#define FOR_EACH_CHANNEL(i) [[unroll]] for (int i = 0; i < kChannels; ++i)

const int kChannels = ITEMS * VECTOR, kTeams = THREADS / LANES;
const int kLaneStep = CHANNELS_LAST == 1 ? kTeams : 1;  // neighbouring threads read neighbouring memory

Real values[kChannels];
Index places[kChannels];

void combine(int i, Real value, Index place, const bool is_in_order) {
#if FORM == PEAK
  const bool wins = is_in_order || !TRACKS_PLACES ? overtakes(value, values[i]) : outranks(value, place, values[i], places[i]);
  values[i] = wins ? value : values[i];
  places[i] = wins ? place : places[i];
#else
  values[i] += value;
#endif
}

#if FORM == MATCH
// Whether the windows at a position chose this thread's pixel.
void find_choices(int item, Index3 window, out bool chose[VECTOR]) {
  const Address at = element_at(args.indices, PLANE(indices_strides, item) + OFFSET(indices_strides, 2, window), 8);
#if VECTOR == 1
  chose[0] = index_of(Load8(at).at[0]) == place_of(own);
#else
  [[unroll]] for (int i = 0; i < VECTOR; i += 2) {
    const uvec4 pair = Load16(at).at[i / 2];
    chose[i] = index_of(pair.xy) == place_of(own);
    chose[i + 1] = index_of(pair.zw) == place_of(own);
  }
#endif
}
#endif

void take(Tap z, Tap y, Tap x) {
  const bool exists = all_exist(z, y, x);
  const Index offset = source_offset(z, y, x), place = place_of(position_of(z, y, x));
  const Real weight = z.weight * y.weight * x.weight;
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    const Address at = element_at(args.source, PLANE(source_strides, item) + offset, SIZE_SOURCE);
    const uvec4 chunk = load_bytes(at, VECTOR * SIZE_SOURCE, VECTOR * SIZE_SOURCE);
#if FORM == MATCH
    bool chose[VECTOR];
    find_choices(item, position_of(z, y, x), chose);
#endif
    [[unroll]] for (int element = 0; element < VECTOR; ++element) {
      const int i = item * VECTOR + element;
      const Real value = Real(FROM_SOURCE(chunk, element));
#if FORM == PEAK
      // A tap that does not exist repeats one that does, which changes no maximum.
      combine(i, value, place, LOOPS_X == 0);
#elif FORM == MATCH
      values[i] = mix(values[i], values[i] + value, all(bvec2(exists, chose[element])));
#else
      values[i] = mix(values[i], values[i] + weight * value, exists);
#endif
    }
  }
}

// The batches along x go outermost, so that their weights serve all rows.
void take_all(Reach slices, Reach rows, Reach columns, int lane) {
#if LOOPS_X
  for (Index x0 = lane % LANES_X; x0 < columns.count; x0 += BATCH_X * LANES_X)
#else
  const Index x0 = lane % LANES_X;
#endif
  {
    Tap xs[BATCH_X];
    [[unroll]] for (int k = 0; k < BATCH_X; ++k) xs[k] = tap_of(2, own.z, columns, x0 + k * LANES_X);
#if LOOPS_Z
    for (Index z0 = lane / (LANES_X * LANES_Y); z0 < slices.count; z0 += BATCH_Z * LANES_Z)
#else
    const Index z0 = lane / (LANES_X * LANES_Y);
#endif
    [[unroll]] for (int i = 0; i < BATCH_Z; ++i) {
      const Tap z = tap_of(0, own.x, slices, z0 + i * LANES_Z);
#if LOOPS_Y
      for (Index y0 = lane / LANES_X % LANES_Y; y0 < rows.count; y0 += BATCH_Y * LANES_Y)
#else
      const Index y0 = lane / LANES_X % LANES_Y;
#endif
      [[unroll]] for (int j = 0; j < BATCH_Y; ++j) {
        const Tap y = tap_of(1, own.y, rows, y0 + j * LANES_Y);
        [[unroll]] for (int k = 0; k < BATCH_X; ++k) {
          if (SKIPS == 0 || all_exist(z, y, xs[k])) take(z, y, xs[k]);
        }
      }
    }
  }
}

#if LANES > 1
shared Real shared_values[kChannels][THREADS];
#if TRACKS_PLACES
shared Index shared_places[kChannels][THREADS];
#endif

// Into lane 0. A slot is written only once, so one barrier for each halving is enough.
void combine_lanes(int lane) {
  const int thread = int(gl_LocalInvocationID.x);
  [[unroll]] for (int round = 1; round <= findMSB(LANES); ++round) {
    const int left = LANES >> round, other = min(thread + left * kLaneStep, THREADS - 1);
    if (lane >= left && lane < 2 * left) {
      FOR_EACH_CHANNEL(i) shared_values[i][thread] = values[i];
#if TRACKS_PLACES
      FOR_EACH_CHANNEL(i) shared_places[i][thread] = places[i];
#endif
    }
    barrier();
    if (lane < left) {
#if TRACKS_PLACES
      FOR_EACH_CHANNEL(i) combine(i, shared_values[i][other], shared_places[i][other], false);
#else
      FOR_EACH_CHANNEL(i) combine(i, shared_values[i][other], Index(0), false);
#endif
    }
  }
}
#endif

#if SPLIT > 1
// A partial result is a value and its place, in 16 bytes.
Address partial_at(uint group, int team, int i) {
  return advance(advance(args.partials, group, 16 * kChannels * kTeams), uint(i * kTeams + team), 16);
}
#endif

void store_results(Reach z, Reach y, Reach x) {
  const bool is_empty = FORM == PEAK && min(z.count, min(y.count, x.count)) < 1;  // a dilated window may miss every pixel
  FOR_EACH_CHANNEL(i) {
#if DIVIDES
    values[i] /= DIVISOR(z, y, x);
#elif FORM == PEAK
    values[i] = is_empty ? Real(LOWEST) : values[i];
    places[i] = is_empty ? Index(-1) : places[i];
#endif
  }
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    if (CHUNK(item) < args.chunks) {
      const int first = item * VECTOR;
      uvec4 chunk = uvec4(0);
      [[unroll]] for (uint i = 0; i < VECTOR; ++i) PUT_TARGET(chunk, i, VECTOR, values[first + i]);
      store_bytes(element_at(args.target, target_offset(item), SIZE_TARGET), chunk, VECTOR * SIZE_TARGET, VECTOR * SIZE_TARGET);
#if TRACKS_PLACES
      const Address at = element_at(args.indices, PLANE(indices_strides, item) + OFFSET(indices_strides, 2, own), 8);
#if VECTOR == 1
      Store8(at).at[0] = words_of(places[first]);
#else
      [[unroll]] for (int i = 0; i < VECTOR; i += 2) Store16(at).at[i / 2] = uvec4(words_of(places[first + i]), words_of(places[first + i + 1]));
#endif
#endif
    }
  }
}

void main() {
  const uint group = args.first_group + gl_WorkGroupID.x, thread = gl_LocalInvocationID.x;
  const int lane = int(thread / kLaneStep % LANES), team = int(CHANNELS_LAST == 1 ? thread % kTeams : thread / LANES);
  const Index item = Index(IS_FINAL == 1 ? group : group / SPLIT) * kTeams + team;
#if LANES == 1
  if (item >= args.count) return;
#endif
  locate(min(item, args.count - 1));
  const Reach z = reach_of(0, own.x), y = reach_of(1, own.y), x = reach_of(2, own.z);
  FOR_EACH_CHANNEL(i) {
    values[i] = FORM == PEAK ? Real(LOWEST) : Real(0);
    places[i] = place_of(Index3(z.first, y.first, x.first));
  }
#if IS_FINAL
  for (uint part = lane; part < SPLIT; part += LANES) {
    FOR_EACH_CHANNEL(i) {
      const uvec4 partial = Load16(partial_at(group * SPLIT + part, team, i)).at[0];
      combine(i, FROM_REAL(partial, 0), index_of(partial.zw), false);
    }
  }
#else
  take_all(z, y, x, int(group % SPLIT) * LANES + lane);
#endif
#if LANES > 1
  combine_lanes(lane);
  if (lane != 0) return;
#endif
#if SPLIT > 1 && !IS_FINAL
  FOR_EACH_CHANNEL(i) {
    uvec4 partial = uvec4(0, 0, words_of(places[i]));
    PUT_REAL(partial, 0, 1, values[i]);
    Store16(partial_at(group, team, i)).at[0] = partial;
  }
#else
  if (item < args.count) store_results(z, y, x);
#endif
}
