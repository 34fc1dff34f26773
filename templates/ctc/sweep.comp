// The logarithm of the probability of all paths to each state: from the start, or BACKWARD from the end. A workgroup
// takes `span` time steps of one sequence, and a thread OWNED states. Their places count from where the sweep starts.
//
// The forward sweep stores those logarithms, and the loss. The backward one stores each state's occupancy, the
// probability that a path of the target passes through it, in the order that order.comp has given the states.

#define READS_TARGETS 1
#if BACKWARD
#define OWN_ADDRESSES log_alpha, carried, ranks, occupancies
#define OWN_NUMBERS int span, turn;
#else
#define REPORTS HAS_FAULTS
#define OWN_ADDRESSES log_alpha, carried, faults
#define OWN_NUMBERS int span, turn; uint code;
#endif
#include "ctc/targets.glsl"

#define THREAD int(gl_LocalInvocationID.x)
#if OWNED <= 8
#define FOR_EACH_STATE(i) [[unroll]] for (int i = 0; i < OWNED; ++i)
#else
#define FOR_EACH_STATE(i) [[dont_unroll]] for (int i = 0; i < OWNED; ++i)
#endif

// Two rows take turns. Each starts with two impossible states, which saves tests. `carried` has the row that a launch
// leaves to the next, and then those two if shared memory cannot hold them.
const int kRow = THREADS * OWNED + 2;
layout(buffer_reference, buffer_reference_align = REAL_SIZE) coherent buffer Rows { Real at[]; };
#if IN_SHARED
shared Real rows[2 * kRow];
#define ROW(copy, place) rows[(copy) * kRow + (place) + 2]
void finish_row() { barrier(); }
#else
#define ROW(copy, place) carried.at[((copy) + 1) * kRow + (place) + 2]
void finish_row() {
  memoryBarrierBuffer();
  barrier();
}
#endif

Address log_probs, log_alpha;  // of this sequence
Index time_stride, emitted[OWNED];
int duration, last, states;

int place_of(int i) { return THREAD + i * THREADS; }
int state_at(int place) { return BACKWARD == 1 ? max(last - place, 0) : min(place, last); }
Index time_of(int step) { return Index(BACKWARD == 1 ? max(duration - 1 - step, 0) : min(step, max(duration - 1, 0))); }

// What the next AHEAD steps read: the emission, and BACKWARD the forward sweep's result.
Real2 ahead[AHEAD][OWNED];

void fetch(int first) {
  [[unroll]] for (int j = 0; j < AHEAD; ++j) {
    const Index time = time_of(first + j);
    FOR_EACH_STATE(i) {
      ahead[j][i] = Real2(READ(LOSSES, log_probs, time * time_stride + emitted[i]),
                          BACKWARD == 1 ? READ(LOSSES, log_alpha, time * states + state_at(place_of(i))) : 0);
    }
  }
}

void main() {
  const Index sequence = OWN_GROUP;
  const Target target = target_of(sequence);
  Rows carried = Rows(advance(args.carried, uint(sequence), (IN_SHARED == 1 ? 1 : 3) * kRow * REAL_SIZE));
  duration = duration_of(sequence);
  last = 2 * target.labels;
  states = args.states;
  time_stride = args.strides[0];
  log_probs = element_at(args.log_probs, sequence * args.strides[1], REAL_SIZE);
  log_alpha = element_at(args.log_alpha, sequence * args.steps * states, REAL_SIZE);
#if BACKWARD
  const Address occupancies = element_at(args.occupancies, sequence * args.steps * states, REAL_SIZE);
  const Real loss = READ(LOSSES, args.losses, sequence);
  int ranks[OWNED];
#endif

  bool may_skip[OWNED];
  FOR_EACH_STATE(i) {
    const int place = place_of(i), label = label_of(target, state_at(place));
    emitted[i] = label * args.strides[2];
    may_skip[i] = label != label_of(target, state_at(max(place - 2, 0)));
    ROW(0, place) = args.turn > 0 ? carried.at[place] : place == 0 ? 0 : IMPOSSIBLE;
#if BACKWARD
    ranks[i] = read_int(args.ranks, sequence * states + state_at(place));
#endif
  }
  if (THREAD < 4) ROW(THREAD / 2, THREAD % 2 - 2) = IMPOSSIBLE;
  finish_row();

  const int begin = args.turn * args.span, limit = begin + min(args.span, args.steps - begin), end = clamp(duration, begin, limit);
  const bool kFetchesEarly = OWNED * (1 + BACKWARD) <= 8;  // more would not fit in registers twice
  if (kFetchesEarly) fetch(begin);
  [[dont_unroll]] for (int first = begin; first < end; first += AHEAD) {
    if (!kFetchesEarly) fetch(first);
    const Real2 given[AHEAD][OWNED] = ahead;
    if (kFetchesEarly) fetch(first + AHEAD);
    [[unroll]] for (int j = 0; j < AHEAD; ++j) {
      const Index row = time_of(first + j) * states;
      FOR_EACH_STATE(i) {
        const int place = place_of(i);
        if (place > last || first + j >= end) continue;
        const Real reaching = add_logarithms(ROW(j % 2, place), ROW(j % 2, place - 1), may_skip[i] ? ROW(j % 2, place - 2) : IMPOSSIBLE);
        ROW(1 - j % 2, place) = reaching + given[j][i].x;
#if BACKWARD
        WRITE(LOSSES, occupancies, row + ranks[i], math_exp(reaching + given[j][i].y + loss))
#else
        WRITE(LOSSES, log_alpha, row + place, reaching + given[j][i].x)
#endif
      }
      finish_row();
    }
  }

  const int copy = (end - begin) % 2;
  FOR_EACH_STATE(i) {
    const int place = place_of(i);
    if (place <= last) carried.at[place] = ROW(copy, place);
#if !BACKWARD
    for (int time = place <= last ? end : begin; time < limit && place < states; ++time) WRITE(LOSSES, log_alpha, Index(time) * states + place, IMPOSSIBLE)
#endif
  }
  // A path ends in the last label, or in the blank after it.
  if (BACKWARD == 0 && THREAD == 0) WRITE(LOSSES, args.losses, sequence, -add_logarithms(ROW(copy, last), ROW(copy, last - 1), IMPOSSIBLE))
}
