// LANES threads have one entry, and multiply its row of `input_rows` with its segment's row of `gradient`.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address gradient, input_rows, rows, owners, target;
  Index count, vectors, row_count, segments, padding;
  uint first_group;
} END_ARGUMENTS;

#include "index/positions.glsl"

shared Real sums[THREADS];

uvec4 load_vector(Address first, Index row, Index vector) {
  const uint kBytes = VECTOR * SIZE_TARGET;
  return load_bytes(element_at(first, row * args.vectors + min(vector, args.vectors - 1), kBytes), kBytes, kBytes);
}

void main() {
  const int thread = int(gl_LocalInvocationID.x), lane = thread % LANES;
  const Index entry = OWN_GROUP * (THREADS / LANES) + thread / LANES, own = min(entry, args.count - 1);
  const uvec2 row = read_position(args.rows, own, SIZE_ROWS), owner = read_position(args.owners, own, SIZE_OWNERS);
  const bool is_kept = is_within(row, index_of(row), args.row_count) && is_within(owner, index_of(owner), args.segments) && index_of(row) != args.padding;
  Real sum = 0;
#if HAS_GRADIENT && HAS_INPUT_ROWS
  for (Index vector = lane; vector < args.vectors; vector += LANES) {
    const uvec4 a = load_vector(args.gradient, is_kept ? index_of(owner) : 0, vector), b = load_vector(args.input_rows, is_kept ? index_of(row) : 0, vector);
    [[unroll]] for (int c = 0; c < VECTOR; ++c) sum += Real(FROM_TARGET(a, c)) * Real(FROM_TARGET(b, c));
  }
#endif
  [[unroll]] for (int left = LANES / 2; left > 0; left /= 2) {
    if (lane >= left && lane < 2 * left) sums[thread] = sum;
    barrier();
    if (lane < left) sum += sums[thread + left];
  }
  if (lane == 0 && entry < args.count) WRITE(TARGET, args.target, entry, is_kept ? sum : Real(0))
}
