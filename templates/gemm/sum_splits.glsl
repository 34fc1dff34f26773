// Adds the partial sums of split-K in a fixed order, so results are the same on every run.
// LANES threads share four neighbours in a row of C, and take turns over the splits.

layout(local_size_x = SUM_THREADS) in;

const uint kQuads = SUM_THREADS / LANES;
#if LANES > 1
shared vec4 lane_sums[LANES][kQuads];
#endif

void main() {
  const uint lane = gl_LocalInvocationID.x / kQuads, own = gl_LocalInvocationID.x % kQuads;
  const uint id = (args.first_group + gl_WorkGroupID.x) * kQuads + own, quad = min(id, args.quads - 1);
  const uint per_row = args.ld_partials / 4, per_slab = args.m * per_row;
  const uint matrix = quad / per_slab, in_slab = quad % per_slab;
  Load16 first = Load16(advance(args.partials, matrix * args.splits * per_slab + in_slab, 16));

  // Eight loads are in flight at once.
  vec4 sum = vec4(0);
  for (uint split = lane; split < args.splits; split += 8 * LANES) {
    vec4 terms[8];
    [[unroll]] for (uint i = 0; i < 8; ++i) {
      terms[i] = split + i * LANES < args.splits ? uintBitsToFloat(first.at[(split + i * LANES) * per_slab]) : vec4(0);
    }
    [[unroll]] for (uint i = 0; i < 8; ++i) sum += terms[i];
  }
#if LANES > 1
  lane_sums[lane][own] = sum;
  barrier();
  [[unroll]] for (uint i = 1; i < LANES; ++i) sum += lane_sums[i][own];
#endif
  if (lane == 0 && id == quad) store_quad(matrix, in_slab / per_row, in_slab % per_row * 4, sum);
}
