// One unit of one sequence at one step. The including kernel declares `args`.
//
//              source        target       extra            first_*              last_*
//   forward    gates         output       previous         initial state        final state
//   backward   grad_output   grad_gates   grad_recurrent   gradient of final    gradient of initial

#include "common/activation.glsl"

#define KEPT (GATES == 1 ? 1 : 5)  // the values that the forward pass saves for a unit

void put_element(Address at, uint index, float value, const uint dtype) {
  store_bits(at, index, make_chunk(vec4(value, 0, 0, 0), vec4(0), dtype).x, dtype);
}

// The first row of the step that a direction takes at this position, and its number of sequences.
uvec2 rows_at(uint direction, uint position) {
  if (position >= args.steps) return uvec2(0);
  const uint time = direction != BACKWARD ? args.steps - 1 - position : position;
#if HAS_STARTS
  const uint first = min(Load4(args.starts).at[time], args.rows);
  return uvec2(first, clamp(Load4(args.starts).at[time + 1], first, args.rows) - first);
#else
  return uvec2(time * args.batch, args.batch);
#endif
}

// In a tensor of [directions, rows, parts * HIDDEN], and in one of [rows, directions * HIDDEN].
Address by_direction(Address first, uint direction, uint row, uint unit, const uint parts, const uint dtype) {
  return advance(advance(first, direction * args.rows + row, parts * HIDDEN * BYTES_OF(dtype)), unit, BYTES_OF(dtype));
}
Address by_row(Address first, uint direction, uint row, uint unit, const uint dtype) {
  return advance(advance(first, row * DIRECTIONS + direction, HIDDEN * BYTES_OF(dtype)), unit, BYTES_OF(dtype));
}

vec4 read_gates(Address at, const uint count, const uint dtype) {
  vec4 gates = vec4(0);
  [[unroll]] for (uint gate = 0; gate < count; ++gate) gates[gate] = load_element(at, gate * HIDDEN, dtype);
  return gates;
}

void put_gates(Address at, vec4 gates, const uint count, const uint dtype) {
  [[unroll]] for (uint gate = 0; gate < count; ++gate) put_element(at, gate * HIDDEN, gates[gate], dtype);
}

// A state is the hidden value and the cell's, or their gradients.
void put_last_state(uint index, vec2 state) {
  put_element(args.last_hidden, index, state.x, RESULT_DTYPE);
  if (CELL == LSTM) put_element(args.last_cell, index, state.y, RESULT_DTYPE);
}

// What a step reads that does not depend on the step before. `others` is the bias, or in the backward pass the fifth
// saved value and the output's gradient.
struct Given {
  vec4 gates, others;
};

#if !BACKWARD
Given read_given(uint direction, uint row, uint unit) {
  const Address bias = advance(direction == 0 ? args.bias : args.reverse_bias, unit, BYTES_OF(DTYPE));
  return Given(read_gates(by_direction(args.source, direction, row, unit, GATES, DTYPE), GATES, DTYPE),
               HAS_BIAS == 1 ? read_gates(bias, GATES, DTYPE) : vec4(0));
}

// `sums` is the product of the weights with the last hidden state. It returns what the next product takes.
vec4 run_cell(uint direction, uint row, uint unit, Given given, vec4 sums, inout vec2 state) {
  const vec4 recalled = sums + given.others, total = given.gates + recalled;
  const vec2 before = state;
#if CELL == LSTM
  const vec4 gates = vec4(sigmoid(total.x), sigmoid(total.y), hyperbolic_tangent(total.z), sigmoid(total.w));
  state.y = gates.y * before.y + gates.x * gates.z;
  state.x = gates.w * hyperbolic_tangent(state.y);
#elif CELL == GRU
  const float reset = sigmoid(total.x);
  const vec4 gates = vec4(reset, sigmoid(total.y), hyperbolic_tangent(given.gates.z + reset * recalled.z), recalled.z);
  state.x = gates.z + gates.y * (before.x - gates.z);
#else
  state.x = CELL == TANH ? hyperbolic_tangent(total.x) : total.x < 0 ? 0 : total.x;
  const vec4 gates = vec4(state.x);
#endif
  put_element(by_row(args.target, direction, row, unit, RESULT_DTYPE), 0, state.x, RESULT_DTYPE);
#if HAS_SAVED
  const Address saved = by_direction(args.saved, direction, row, unit, KEPT, F32);
  put_gates(saved, gates, GATES == 1 ? 1 : 4, F32);
  if (GATES > 1) put_element(saved, 4 * HIDDEN, CELL == LSTM ? before.y : before.x, F32);
#endif
#if HAS_EXTRA
  put_element(by_direction(args.extra, direction, row, unit, 1, RESULT_DTYPE), 0, before.x, RESULT_DTYPE);
#endif
  return vec4(state.x);
}
#else
Given read_given(uint direction, uint row, uint unit) {
  const Address saved = by_direction(args.saved, direction, row, unit, KEPT, F32);
  const float of_output = HAS_SOURCE == 1 ? load_element(by_row(args.source, direction, row, unit, DTYPE), 0, DTYPE) : 0;
  return Given(read_gates(saved, GATES == 1 ? 1 : 4, F32), vec4(GATES == 1 ? 0 : load_element(saved, 4 * HIDDEN, F32), of_output, 0, 0));
}

// The state's gradient must already include the product of the weights with what the later step returned.
vec4 run_cell(uint direction, uint row, uint unit, Given given, vec4 sums, inout vec2 state) {
  const vec4 gates = given.gates, slopes = gates * (1 - gates);  // of the sigmoids
  const float before = given.others.x, of_hidden = state.x + given.others.y;
#if CELL == LSTM
  const float squashed = hyperbolic_tangent(gates.y * before + gates.x * gates.z);
  const float of_cell = of_hidden * gates.w * (1 - squashed * squashed) + state.y;
  const vec4 of_gates = vec4(of_cell * vec3(gates.z * slopes.x, before * slopes.y, gates.x * (1 - gates.z * gates.z)),
                             of_hidden * squashed * slopes.w);
  const vec4 passed = of_gates;
  state = vec2(0, of_cell * gates.y);
#elif CELL == GRU
  const float of_new = of_hidden * (1 - gates.y) * (1 - gates.z * gates.z);
  const vec4 of_gates = vec4(of_new * gates.w * slopes.x, of_hidden * (before - gates.z) * slopes.y, of_new, 0);
  const vec4 passed = vec4(of_gates.xy, of_new * gates.x, 0);
  state.x = of_hidden * gates.y;
#else
  const vec4 of_gates = vec4(CELL == TANH ? of_hidden * (1 - gates.x * gates.x) : gates.x <= 0 ? 0 : of_hidden);
  const vec4 passed = of_gates;
  state.x = 0;
#endif
  put_gates(by_direction(args.target, direction, row, unit, GATES, RESULT_DTYPE), of_gates, GATES, RESULT_DTYPE);
#if HAS_EXTRA
  put_gates(by_direction(args.extra, direction, row, unit, GATES, RESULT_DTYPE), passed, GATES, RESULT_DTYPE);
#endif
  return passed;
}
#endif
