// Orders each target's states by their class, so that a class's occupancies lie side by side. A thread counts the states
// that come before one state, which is its rank, or before one class, which is that class's bound.

#define READS_TARGETS 1
#define OWN_ADDRESSES ranks, bounds
#define OWN_NUMBERS Index count;
#include "ctc/targets.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  const Index items = args.states + args.classes + 1, sequence = OWN_ITEM / items;
  const int item = int(OWN_ITEM % items);
  const Target target = target_of(sequence);
  const bool is_state = item < args.states;
  if (is_state && item > 2 * target.labels) return;
  const int label = is_state ? label_of(target, item) : item - args.states, state = is_state ? item : 0;
  int before = args.blank < label ? target.labels + 1 : args.blank == label ? (state + 1) / 2 : 0;
  for (int position = 0; position < target.labels; ++position) {
    const int other = label_of(target, 2 * position + 1);
    before += int(other < label || other == label && 2 * position + 1 < state);
  }
  if (is_state) write_int(args.ranks, sequence * args.states + item, before);
  if (!is_state) write_int(args.bounds, sequence * (args.classes + 1) + label, before);
}
