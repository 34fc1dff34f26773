// What the backward kernels need of each query: its logsumexp in the unit of logits, and delta = grad_output . output.
// They apply dropout's scale last, so delta is divided by it. With CORRECTS_ROWS, backward.glsl adds a third number.
//
//   workgroup   THREADS / LANES queries
//   thread      every LANES-th chunk of one

#include "attention/operands.glsl"
#include "attention/logits.glsl"
#include "attention/lanes.glsl"

void main() {
  const uint wanted = (args.first_group + gl_WorkGroupID.x) * (THREADS / LANES) + THREAD / LANES;
  const uint index = min(wanted, args.batch * args.heads * args.q_len - 1);
  const uint query = index % args.q_len, head = index / args.q_len % args.heads, batch = index / args.q_len / args.heads;
  const Rows outputs = ROWS_OF(o, batch, head, args.q_len), gradients = ROWS_OF(grad_o, batch, head, args.q_len);
  float delta = 0;
  [[unroll]] for (uint i = 0; i < WIDTH / CHUNK / LANES; ++i) {
    const uint chunk = THREAD % LANES + i * LANES;
    delta += dot(widen(trim(fetch(outputs, query, chunk, VALUE_DIM), chunk, VALUE_DIM), 0),
                 widen(trim(fetch(gradients, query, chunk, VALUE_DIM), chunk, VALUE_DIM), 0));
  }
  delta = sum_lanes(delta);
  const float logsumexp = load_element(advance(args.lse, index, 4), 0, F32);
#if HAS_GRAD_LSE
  // The logsumexp's derivative by a logit is that logit's weight, so its gradient joins delta.
  delta -= load_element(advance(args.grad_lse, index, 4), 0, F32) * kLog2e;
#endif
  // A fully masked row must get weights of 0, not NaN.
#if IS_FLEX
  const vec2 values = logsumexp == HIDDEN ? vec2(-HIDDEN, 0) : vec2(logsumexp, delta);
#else
  const vec2 values = vec2(logsumexp == HIDDEN ? -HIDDEN : logsumexp * kPerNat, KEEP_SCALE == 0 ? 0 : delta / KEEP_SCALE);
#endif
  if (wanted == index && THREAD % LANES == 0) Store8(advance(args.statistics, index, kStatisticsBytes)).at[0] = floatBitsToUint(values);
}
