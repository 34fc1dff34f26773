// What candidates are compared with: a thread for each element, found by plain division. A list is of equal tensors.

#include "pointwise/operands.glsl"

void main() {
  const uint group = args.first_group + gl_WorkGroupID.x;
#if LISTED
  const Index row_length = args.lengths[0], rows = 1;
  const uint groups = CEIL_DIV(row_length, THREADS);
  tensor = int(group / groups);
  const Index index = int(group % groups * THREADS + gl_LocalInvocationID.x);
#else
  const Index row_length = args.run_length, index = Index(group) * THREADS + int(gl_LocalInvocationID.x);
#if RANK > 2
  const Index rows = args.slabs * args.height;
#elif RANK > 1
  const Index rows = args.height;
#else
  const Index rows = 1;
#endif
#endif
  if (index >= rows * row_length) return;
  Offsets offsets = row_offsets(index / row_length, 1);
  step_along(offsets, index % row_length, ALONG_LENGTH);
  store_outputs(offsets, compute(load_inputs(offsets, 1, false)), 1);
}
