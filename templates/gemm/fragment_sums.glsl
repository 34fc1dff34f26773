// A subgroup's FRAGMENTS_M x FRAGMENTS_N accumulators, and their way out. Which thread holds which element is up to
// the driver, so they pass through `scratch` a strip at a time and leave as wide, coalesced stores.

FragmentC sums[FRAGMENTS_M][FRAGMENTS_N];

// This subgroup's row and column in the workgroup's grid of subgroups.
uvec2 subgroup_place() { return uvec2(gl_SubgroupID % SUBGROUPS_M, gl_SubgroupID / SUBGROUPS_M); }

void clear_sums() {
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) sums[i][j] = FragmentC(0);
  }
}

void store_strip(Tile tile, uint start, uint first_row, uint first_column) {
  const uint kElements = FM * STRIP * FN, kSweep = SUBGROUP * STORE_WIDTH;
  for (uint first = 0; first < kElements; first += kSweep) {
    const uint element = first + gl_SubgroupInvocationID * STORE_WIDTH;
    if (kElements % kSweep != 0 && element >= kElements) break;
    const uint row = element / (STRIP * FN), column = element % (STRIP * FN);
    const uint at = start + row * STRIP_PITCH + column / 4;
#if STORE_WIDTH <= 2
    const uvec4 low = uvec4(scratch[at][column % 4], scratch[at][(column + STORE_WIDTH - 1) % 4], 0, 0);
#else
    const uvec4 low = scratch[at];
#endif
    const uvec4 high = STORE_WIDTH == 8 ? scratch[at + 1] : uvec4(0);
    vec4 results = uintBitsToFloat(low);
#if DTYPE == F32
    results = true_sums(tile, first_row + row, first_column + column, results);
#endif
    store_results(tile.slab, first_row + row, first_column + column, results, uintBitsToFloat(high));
  }
}

void store_sums(Tile tile) {
  const uvec2 corner = uvec2(tile.row, tile.column) + subgroup_place() * uvec2(FRAGMENTS_M * FM, FRAGMENTS_N * FN);
  const uint start = gl_SubgroupID * FM * STRIP_PITCH;
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; j += STRIP) {
      [[unroll]] for (uint part = 0; part < STRIP; ++part) {
        coopMatStore(sums[i][j + part], scratch, start + part * FN / 4, STRIP_PITCH, gl_CooperativeMatrixLayoutRowMajor);
      }
      subgroupBarrier();
      store_strip(tile, start, corner.x + i * FM, corner.y + j * FN);
      subgroupBarrier();
    }
  }
}
