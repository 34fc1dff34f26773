// The first pass folds each tile into a partial result. In the second, a workgroup FINISHES one tensor.
//
// Tiles count from the multiple of 16 bytes at or before a tensor's start, so every load is wide.

#include "list_reduce/kinds.glsl"
#include "common/list.glsl"
#define Folded Real
#include "common/group_fold.glsl"

#if FINISHES
void main() {
  const int tensor = int(OWN_GROUP), kLoads = 8;
  const Index end = first_group_of(tensor + 1);
  Real state = identity();
  for (Index first = first_group_of(tensor) + int(gl_LocalInvocationID.x); first < end; first += kLoads * THREADS) {
    Real batch = identity();
    [[unroll]] for (int i = 0; i < kLoads; ++i) {
      const Address at = element_at(args.partials, min(first + i * THREADS, end - 1), REAL_SIZE);
      const Real partial = FROM_REAL(load_bytes(at, REAL_SIZE, REAL_SIZE), 0);
      batch = combine(batch, first + i * THREADS < end ? partial : identity());
    }
    state = combine(state, batch);
  }
  state = fold_group(state);
  if (gl_LocalInvocationID.x == 0) WRITE(TARGET, args.target, tensor, result_of(state))
}
#else
const int kRun = 16 / SIZE_INPUTS;

// Only the elements from `low` up to `high` are the tensor's.
void store_scaled(Address at, uvec4 chunk, int low, int high) {
#if HAS_FACTOR
  const Real factor = READ(FACTOR, args.factor, 0);
  uvec4 scaled = uvec4(0);
  [[unroll]] for (int e = 0; e < kRun; ++e) PUT_INPUTS(scaled, e, kRun, Real(FROM_INPUTS(chunk, e)) * factor);
  if (low <= 0 && high == kRun) {
    store_bytes(at, scaled, 16, 16);
  } else {
    [[unroll]] for (int e = 0; e < kRun; ++e) {
      const uvec4 element = uvec4(get_bits(scaled, e, SIZE_INPUTS), 0, 0);
      if (e >= low && e < high) store_bytes(element_at(at, e, SIZE_INPUTS), element, SIZE_INPUTS, SIZE_INPUTS);
    }
  }
#endif
}

void main() {
  const int tensor = tensor_of(OWN_GROUP);
  const Address base = align_down(args.inputs[tensor], 16);
  const int lead = int(misalignment(args.inputs[tensor], 16)) / SIZE_INPUTS;
  const Index end = lead + args.lengths[tensor];
  const Index first = ((OWN_GROUP - first_group_of(tensor)) * (THREADS * ITEMS) + int(gl_LocalInvocationID.x)) * kRun;
  Real state = identity();
  if (first < end) {
    uvec4 chunks[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; ++i) {
      const Index at = first + i * THREADS * kRun;
      chunks[i] = load_bytes(element_at(base, at < end ? at : first, SIZE_INPUTS), 16, 16);
    }
    [[unroll]] for (int i = 0; i < ITEMS; ++i) {
      const Index at = first + i * THREADS * kRun;
      const int low = at == 0 ? lead : 0, high = int(min(end - at, Index(kRun)));
      Real own = identity();
      [[unroll]] for (int e = 0; e < kRun; ++e) {
        const Real term = term_of(Real(FROM_INPUTS(chunks[i], e)));
        own = combine(own, all(bvec2(e >= low, e < high)) ? term : identity());
      }
      state = combine(state, own);
      store_scaled(element_at(base, at, SIZE_INPUTS), chunks[i], low, high);
    }
  }
  state = fold_group(state);
  uvec4 bits = uvec4(0);
  PUT_REAL(bits, 0, 1, state);
  if (gl_LocalInvocationID.x == 0) store_bytes(element_at(args.partials, OWN_GROUP, REAL_SIZE), bits, REAL_SIZE, REAL_SIZE);
}
#endif
