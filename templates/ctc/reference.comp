// What candidates are compared with. A launch takes one time step of the `lattice`, with a thread for each state. The
// gradient starts as the probabilities, from which a thread for each time of a sequence subtracts the occupancies.

#define READS_TARGETS 1
#define OWN_ADDRESSES lattice, log_alpha, grad_losses, gradient
#define OWN_NUMBERS Index count; int turn;
#include "ctc/targets.glsl"

layout(buffer_reference, buffer_reference_align = REAL_SIZE) buffer Stored { Real value; };
#define AT(first, offset) Stored(element_at(first, offset, REAL_SIZE)).value
#define CELL(first, time, state) AT(first, (sequence * args.steps + (time)) * args.states + (state))
#define ROW_OF(time) (((time) * args.batch + sequence) * args.classes)

void take_step(Index sequence, int state) {
  const Target target = target_of(sequence);
  const int duration = duration_of(sequence), last = 2 * target.labels, way = BACKWARD == 1 ? -1 : 1;
  const Index time = BACKWARD == 1 ? args.steps - 1 - args.turn : args.turn;
  Real sum = IMPOSSIBLE;
  if (time < duration && state <= last) {
    const bool is_first = time == (BACKWARD == 1 ? duration - 1 : 0);
    for (int jump = 0; jump < 3; ++jump) {
      const int from = state - way * jump;
      if (from < 0 || from > last || jump == 2 && label_of(target, from) == label_of(target, state)) continue;
      const Real before = !is_first ? CELL(args.lattice, time - way, from) : from == BACKWARD * last ? 0 : IMPOSSIBLE;
      sum = add_logarithms(sum, before, IMPOSSIBLE);
    }
    sum += AT(args.log_probs, ROW_OF(time) + label_of(target, state));
  }
  CELL(args.lattice, time, state) = sum;
}

void main() {
  if (OWN_ITEM >= args.count) return;
#if STAGE == STEP
  take_step(OWN_ITEM / args.states, int(OWN_ITEM % args.states));
#elif STAGE == LOSS
  const Index sequence = OWN_ITEM, time = duration_of(sequence) - 1;
  const int last = 2 * target_of(sequence).labels;
  AT(args.losses, sequence) = -add_logarithms(CELL(args.lattice, time, last), last > 0 ? CELL(args.lattice, time, last - 1) : IMPOSSIBLE, IMPOSSIBLE);
#elif STAGE == SOFTMAX
  const Index sequence = OWN_ITEM / args.classes % args.batch, time = OWN_ITEM / args.classes / args.batch;
  AT(args.gradient, OWN_ITEM) = time < duration_of(sequence) ? math_exp(AT(args.log_probs, OWN_ITEM)) * AT(args.grad_losses, sequence) : 0;
#else
  const Index sequence = OWN_ITEM % args.batch, time = OWN_ITEM / args.batch;
  const Target target = target_of(sequence);
  for (int state = 0; state <= 2 * target.labels; ++state) {
    const Index at = ROW_OF(time) + label_of(target, state);
    const Real paths = CELL(args.lattice, time, state) - AT(args.log_probs, at) + CELL(args.log_alpha, time, state);
    AT(args.gradient, at) -= math_exp(paths + AT(args.losses, sequence)) * AT(args.grad_losses, sequence);
  }
#endif
}
