// Any pointwise operation, on one set of tensors or on a list of them.
//
//   workgroup   THREADS x ITEMS consecutive chunks, in the first output's order of memory
//   thread      ITEMS chunks, all loaded before the first is stored

#include "pointwise/operands.glsl"

void main() {
#if LISTED
  const Index group = find_tensor(int(args.first_group + gl_WorkGroupID.x), THREADS * ITEMS * VECTOR);
  const Index row_length = args.lengths[tensor];
#else
  const Index group = Index(args.first_group + gl_WorkGroupID.x), row_length = args.run_length;
#endif
#if RANK > 2
  const Index chunks = args.slabs * args.height * args.across;
#elif RANK > 1
  const Index chunks = args.height * args.across;
#else
  const Index chunks = CEIL_DIV(row_length, VECTOR);
#endif
  const Index first = group * (THREADS * ITEMS) + int(gl_LocalInvocationID.x);
  if (first >= chunks) return;

  Offsets offsets[ITEMS];
  Inputs inputs[ITEMS];
  int valid[ITEMS];
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    Index index = min(first + item * THREADS, chunks - 1);
#if RANK > 1
    const Index position = VECTOR * peel(index, args.across, args.across_reciprocal);
#else
    const Index position = VECTOR * index;
#endif
    offsets[item] = row_offsets(index, 1);
    step_along(offsets[item], position, ALONG_LENGTH);
    valid[item] = WHOLE == 1 ? VECTOR : int(min(row_length - position, VECTOR));
    inputs[item] = load_inputs(offsets[item], valid[item], false);
  }
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    const Outputs results = compute(inputs[item]);
    if (first + item * THREADS < chunks) store_outputs(offsets[item], results, valid[item]);
  }
}
