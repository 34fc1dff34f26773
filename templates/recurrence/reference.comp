// What candidates are compared with: a launch for each step, and a thread for each unit of each sequence.
// `passed` has two copies of what the steps hand on, four values for a unit, which take turns.

#include "common/prelude.glsl"
#include "common/arguments.glsl"
#include "common/chunk.glsl"

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  Address source, weights, reverse_weights, bias, reverse_bias, starts, first_hidden, first_cell;
  Address target, saved, extra, last_hidden, last_cell, states, passed;
  uint steps, batch, rows, count, turn, first_group;
} END_ARGUMENTS;

#include "recurrence/cell.glsl"

void main() {
  const uint item = (args.first_group + gl_WorkGroupID.x) * THREADS + gl_LocalInvocationID.x;
  if (item >= args.count) return;
  const uint unit = item % HIDDEN, sequence = item / HIDDEN % args.batch, direction = item / HIDDEN / args.batch;
  const Address weights = direction == 0 ? args.weights : args.reverse_weights;
  const Address earlier = advance(args.passed, args.turn % 2 * args.count + item - unit, 16);

  vec2 state = uintBitsToFloat(Load8(args.states).at[item]);
  if (args.turn == 0) state = vec2(load_element(args.first_hidden, item, DTYPE), CELL == LSTM ? load_element(args.first_cell, item, DTYPE) : 0);
  vec4 sums = vec4(0);
  for (uint other = 0; other < HIDDEN; ++other) {
    vec4 values = uintBitsToFloat(Load16(earlier).at[other]);
    if (args.turn == 0) values = vec4(BACKWARD == 1 ? 0 : load_element(args.first_hidden, item - unit + other, DTYPE));
    [[unroll]] for (uint gate = 0; gate < GATES; ++gate) {
      const uint at = BACKWARD == 1 ? (gate * HIDDEN + other) * HIDDEN + unit : (gate * HIDDEN + unit) * HIDDEN + other;
      sums[gate] += values[gate] * load_element(weights, at, DTYPE);
    }
  }
  if (BACKWARD == 1) state.x += sums.x + sums.y + sums.z + sums.w;
  if (args.turn < args.steps) {
    const uint row = rows_at(direction, args.turn).x + sequence;
    const vec4 values = run_cell(direction, row, unit, read_given(direction, row, unit), sums, state);
    Store16(args.passed).at[(args.turn + 1) % 2 * args.count + item] = floatBitsToUint(values);
  }
  Store8(args.states).at[item] = floatBitsToUint(state);
  put_last_state(item, state);
}
