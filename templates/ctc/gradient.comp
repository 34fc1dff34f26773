// A thread for each class at each time of each sequence. It adds the occupancies of the class's states in their order.

#define OWN_ADDRESSES bounds, occupancies, grad_losses, gradient
#define OWN_NUMBERS Index count, batch_reciprocal, classes_reciprocal;
#include "ctc/targets.glsl"

void main() {
  if (OWN_ITEM >= args.count) return;
  Index time = OWN_ITEM;
  const Index label = peel(time, args.classes, args.classes_reciprocal), sequence = peel(time, args.batch, args.batch_reciprocal);
  const Real loss = READ(LOSSES, args.losses, sequence), infinity = Real(uintBitsToFloat(0x7f800000u));
  const Real log_prob = READ(LOSSES, args.log_probs, time * args.strides[0] + sequence * args.strides[1] + label * args.strides[2]);
  const Index bound = sequence * (args.classes + 1) + label;
  const int begin = read_int(args.bounds, bound), end = read_int(args.bounds, bound + 1);
  Real result = 0;
  if (time < duration_of(sequence) && !(ZEROES_INFINITY == 1 && loss == infinity)) {
    const Address row = element_at(args.occupancies, (sequence * args.steps + time) * args.states, REAL_SIZE);
    Real occupancy = 0;
    for (int rank = begin; rank < end; ++rank) occupancy += READ(LOSSES, row, rank);
    const Real slope = math_is_finite(loss - log_prob) ? math_exp(log_prob) - occupancy : Real(uintBitsToFloat(0x7fc00000u));
    result = slope * READ(LOSSES, args.grad_losses, sequence);
  }
  WRITE(LOSSES, args.gradient, OWN_ITEM, result)
}
