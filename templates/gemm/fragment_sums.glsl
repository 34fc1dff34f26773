// A subgroup's FRAGMENTS_M x FRAGMENTS_N accumulators, and their way out. Which thread holds which element is up to
// the driver, so they pass through `scratch` a strip at a time and leave as wide, coalesced stores.
// SUBGROUPS_K subgroups, each with a part of K, have the same results, and add them up there in a fixed order.

FragmentC sums[FRAGMENTS_M][FRAGMENTS_N];

const uint kPlaces = SUBGROUPS_M * SUBGROUPS_N, kStripChunks = FM * STRIP_PITCH;

// This subgroup's place in the workgroup's grid of subgroups, as a number and as a row and a column; and its part of K.
uint subgroup_index() { return SUBGROUPS_K == 1 ? gl_SubgroupID : gl_SubgroupID % kPlaces; }
uvec2 subgroup_place() { return uvec2(subgroup_index() % SUBGROUPS_M, subgroup_index() / SUBGROUPS_M); }
uint subgroup_part() { return SUBGROUPS_K == 1 ? 0 : gl_SubgroupID / kPlaces; }

void clear_sums() {
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j) sums[i][j] = FragmentC(0);
  }
}

void sync_strips() {
  if (SUBGROUPS_K == 1) subgroupBarrier();
  if (SUBGROUPS_K > 1) barrier();
}

// Up to four sums of a strip, from the one in `column`.
vec4 read_strip(uint row, uint column) {
  vec4 sum;
  [[unroll]] for (uint part = 0; part < SUBGROUPS_K; ++part) {
    const uint at = (subgroup_index() + part * kPlaces) * kStripChunks + row * STRIP_PITCH + column / 4;
#if STORE_WIDTH <= 2
    const vec4 more = uintBitsToFloat(uvec4(scratch[at][column % 4], scratch[at][(column + STORE_WIDTH - 1) % 4], 0, 0));
#else
    const vec4 more = uintBitsToFloat(scratch[at]);
#endif
    sum = part == 0 ? more : sum + more;
  }
  return sum;
}

void store_strip(Tile tile, uint first_row, uint first_column) {
  const uint kElements = FM * STRIP * FN, kSweep = SUBGROUPS_K * SUBGROUP * STORE_WIDTH;
  for (uint first = 0; first < kElements; first += kSweep) {
    const uint element = first + (subgroup_part() * SUBGROUP + gl_SubgroupInvocationID) * STORE_WIDTH;
    if (kElements % kSweep != 0 && element >= kElements) break;
    const uint row = element / (STRIP * FN), column = element % (STRIP * FN);
#if STORE_WIDTH == 8
    // Half of the threads start with their second chunk, so that all banks are in use.
    const uint offset = gl_SubgroupInvocationID & 4u;
    const vec4 one = read_strip(row, column + offset), other = read_strip(row, column + 4 - offset);
    const vec4 low = mix(one, other, bvec4(offset != 0)), high = mix(other, one, bvec4(offset != 0));
#elif DTYPE == F32
    const vec4 low = true_sums(tile, first_row + row, first_column + column, read_strip(row, column)), high = vec4(0);
#else
    const vec4 low = read_strip(row, column), high = vec4(0);
#endif
    store_results(tile.slab, first_row + row, first_column + column, low, high);
  }
}

void lay_strip(const uint i, const uint j) {
  [[unroll]] for (uint part = 0; part < STRIP; ++part) {
    coopMatStore(sums[i][j + part], scratch, gl_SubgroupID * kStripChunks + part * FN / 4, STRIP_PITCH, gl_CooperativeMatrixLayoutRowMajor);
  }
}

void store_laid_strip(Tile tile, uint i, uint j) {
  const uvec2 corner = uvec2(tile.row, tile.column) + subgroup_place() * uvec2(FRAGMENTS_M * FM, FRAGMENTS_N * FN);
  sync_strips();
  store_strip(tile, corner.x + i * FM, corner.y + j * FN);
  sync_strips();
}

void store_sums(Tile tile) {
#if FUSES
  // A formula may be too long to unroll. A loop that indexed the sums would keep them in memory throughout.
  const uint kAcross = FRAGMENTS_N / STRIP, kStrips = FRAGMENTS_M * kAcross;
  [[dont_unroll]] for (uint strip = 0; strip < kStrips; ++strip) {
    [[unroll]] for (uint each = 0; each < kStrips; ++each) {
      if (each == strip) lay_strip(each / kAcross, each % kAcross * STRIP);
    }
    store_laid_strip(tile, strip / kAcross, strip % kAcross * STRIP);
  }
#else
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) {
    [[unroll]] for (uint j = 0; j < FRAGMENTS_N; j += STRIP) {
      lay_strip(i, j);
      store_laid_strip(tile, i, j);
    }
  }
#endif
}
