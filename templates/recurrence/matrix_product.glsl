// A step's product on cooperative matrices. Each subgroup has the whole tile, over its slice of the depth, and loads
// the fragments of UNROLL steps before it multiplies them.

#include "gemm/fragment.glsl"

layout(buffer_reference, buffer_reference_align = 16) readonly buffer Fragments { uvec4 at[]; };

const uint kSteps = DEPTH / FK / SLICES;

FragmentC products[FRAGMENTS_M][FRAGMENTS_N];

uint own_slice() { return gl_SubgroupID; }

void add_steps(Address weights, Address vectors, uint first, const uint count) {
  FragmentA left[UNROLL][FRAGMENTS_M];
  FragmentB right[UNROLL][FRAGMENTS_N];
  [[unroll]] for (uint step = 0; step < count; ++step) {
    const uint block = (first + step) * SLICES + own_slice();
    [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
      coopMatLoad(left[step][i], Fragments(advance(vectors, block, BM * FK * 2)).at, i * FM * FK / 8, FK / 8, STORED_AS(0));
    }
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) {
      coopMatLoad(right[step][j], Fragments(advance(weights, block, BN * FK * 2)).at, j * FN * FK / 8, FK / 8, STORED_AS(1));
    }
  }
  [[unroll]] for (uint step = 0; step < count; ++step) {
    [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
      [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) products[i][j] = coopMatMulAdd(left[step][i], right[step][j], products[i][j]);
    }
  }
}

void multiply(Address weights, Address vectors) {
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) products[i][j] = FragmentC(0);
  }
  [[dont_unroll]] for (uint first = 0; first + UNROLL <= kSteps; first += UNROLL) add_steps(weights, vectors, first, UNROLL);
  add_steps(weights, vectors, kSteps - kSteps % UNROLL, kSteps % UNROLL);
}

void lay_products(uint first) {
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) {
      coopMatStore(products[i][j], partials, first + i * FM * PITCH + j * FN / 4, PITCH, STORED_AS(0));
    }
  }
}
