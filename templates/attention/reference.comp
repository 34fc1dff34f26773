// What candidates are compared with: the textbook formulas on dense operands, stored as f32. It shares no code with
// them.
//
//   thread      one query, or with FOR_KEYS one key, against all of the other side

#include "common/prelude.glsl"
#include "common/chunk.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
  Address q, k, v, o, lse, grad_o, first_result, second_result;
  uint q_len, kv_len, first_group;
  float scale;
} args;

#define FOR_EACH(name, count) [[unroll]] for (uint name = 0; name < (count); ++name)
#define AT(tensor, row, size, column) load_element(advance(args.tensor, row, size * BYTES_OF(DTYPE)), column, DTYPE)
#define PUT(result, row, size, column, value) store_bits(advance(args.result, row, size * 4), column, floatBitsToUint(value), F32)

void main() {
  const uint own_length = FOR_KEYS == 1 ? args.kv_len : args.q_len, other_length = FOR_KEYS == 1 ? args.q_len : args.kv_len;
  const uint id = args.first_group + gl_WorkGroupID.x, tiles = CEIL_DIV(own_length, THREADS), head = id / tiles;
  const uint wanted = id % tiles * THREADS + gl_LocalInvocationIndex, own = min(wanted, own_length - 1), row = head * own_length + own;

  float own_row[HEAD_DIM], own_values[VALUE_DIM], sums[HEAD_DIM], value_sums[VALUE_DIM], total = 0, top = 0;
  FOR_EACH(i, HEAD_DIM) {
    own_row[i] = FOR_KEYS == 1 ? AT(k, row, HEAD_DIM, i) : AT(q, row, HEAD_DIM, i);
    sums[i] = 0;
  }
  FOR_EACH(i, VALUE_DIM) {
    own_values[i] = BACKWARD == 0 ? 0 : FOR_KEYS == 1 ? AT(v, row, VALUE_DIM, i) : AT(grad_o, row, VALUE_DIM, i);
    value_sums[i] = 0;
  }

  const uint count = FOR_KEYS == 1 ? GROUP * other_length : other_length;
  [[dont_unroll]] for (uint turn = 0; turn < count; ++turn) {
    const uint other = (FOR_KEYS == 1 ? head : head / GROUP) * count + min(turn, count - 1);
    const uint query = FOR_KEYS == 1 ? other : row;
    const bool is_hidden = CAUSAL == 1 && (FOR_KEYS == 1 ? own > turn % other_length : turn > own);
    float other_row[HEAD_DIM], other_values[VALUE_DIM], score = 0;
    FOR_EACH(i, HEAD_DIM) other_row[i] = FOR_KEYS == 1 ? AT(q, other, HEAD_DIM, i) : AT(k, other, HEAD_DIM, i);
    FOR_EACH(i, VALUE_DIM) other_values[i] = FOR_KEYS == 1 ? AT(grad_o, other, VALUE_DIM, i) : AT(v, other, VALUE_DIM, i);
    FOR_EACH(i, HEAD_DIM) score += own_row[i] * other_row[i];
#if BACKWARD
    const float weight = is_hidden ? 0 : exp(score * args.scale - load_element(advance(args.lse, query, 4), 0, F32));
#else
    // Weights are relative to the greatest score so far. No query is hidden from the first key.
    if (turn == 0) top = score;
    if (!is_hidden && score > top) {
      const float shrink = exp((top - score) * args.scale);
      total *= shrink;
      FOR_EACH(i, VALUE_DIM) value_sums[i] *= shrink;
      top = score;
    }
    const float weight = is_hidden ? 0 : exp((score - top) * args.scale);
#endif
    total += weight;
    FOR_EACH(i, VALUE_DIM) value_sums[i] += weight * other_values[i];
#if BACKWARD
    float gradient = 0;
    FOR_EACH(i, VALUE_DIM) {
      const float result = AT(o, query, VALUE_DIM, i);
      gradient += FOR_KEYS == 1 ? other_values[i] * (own_values[i] - result) : own_values[i] * (other_values[i] - result);
    }
    FOR_EACH(i, HEAD_DIM) sums[i] += weight * gradient * args.scale * other_row[i];
#endif
  }

  if (wanted != own) return;
#if BACKWARD
  FOR_EACH(i, HEAD_DIM) PUT(first_result, row, HEAD_DIM, i, sums[i]);
  if (FOR_KEYS == 1) FOR_EACH(i, VALUE_DIM) PUT(second_result, row, VALUE_DIM, i, value_sums[i]);
#else
  FOR_EACH(i, VALUE_DIM) PUT(first_result, row, VALUE_DIM, i, value_sums[i] / total);
  PUT(second_result, row, 1, 0, top * args.scale + log(total));
#endif
}
