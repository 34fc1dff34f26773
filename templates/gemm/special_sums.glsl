// The end of a kernel that splits f32 into terms. An infinity or a NaN among the operands makes a sum of terms NaN, and
// so may an overflow. A tile with such a sum takes one more product on the matrix units, of the operands' *signs*: an
// infinity, a NaN or a zero stands for itself, and any other value for a tiny one of its sign. That product is exactly
// f32's infinity or NaN where the operands cause one, and elsewhere 0. So only overflows are left to true_sums.glsl.
//
// It needs what staged_loop.glsl does to fetch blocks, with room for one pair in `scratch`, and `has_suspects`.

// A suspect sum starts again from the mark. Added up over SUBGROUPS_K, marks stay finite and at least kLeastSuspect.
const uint kLeastSuspect = (127u + 120u) << 23, kMark = (127u + 123u) << 23, kInfinity = 0x7f800000u;

uint magnitude_of(float value) { return floatBitsToUint(value) & 0x7fffffffu; }

#define FOR_EACH_FRAGMENT(i, j) \
  [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i) [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j)

// A barrier must come between this and `finish_tile`.
void clear_suspects() {
  if (gl_LocalInvocationID.x == 0) has_suspects = 0;
}

// As bf16. The product of two tiny values underflows to 0.
uvec2 signs_of(uvec4 bits) {
  const uvec4 magnitudes = bits & 0x7fffffffu, kTiny = uvec4((127u - 100u) << 7);
  uvec4 halves = mix(kTiny, uvec4(0), equal(magnitudes, uvec4(0)));
  halves = mix(halves, uvec4(0x7f80u), equal(magnitudes, uvec4(kInfinity)));
  halves = mix(halves, uvec4(0x7fc0u), greaterThan(magnitudes, uvec4(kInfinity))) | bits >> 16 & 0x8000u;
  return halves.xz | halves.yw << 16;
}

uint sign_pitch(const Block block) { return block.columns / 16 * 2 + 1; }

void stage_signs(const Block block, const uint start, const uint chunk, uvec4 bits) {
  if (!has_chunk(block, chunk)) return;
  const uint column = chunk_column(block, chunk), at = start + chunk_row(block, chunk) * sign_pitch(block) + column / 8;
  const uvec2 pairs = signs_of(bits);
  scratch[at][(column & 4u) >> 1] = pairs.x;
  scratch[at][(column & 4u) >> 1 | 1u] = pairs.y;
}

void multiply_signs(const uint start_b) {
  const uvec2 corner = subgroup_place() * uvec2(FRAGMENTS_M * FM, FRAGMENTS_N * FN);
  [[dont_unroll]] for (uint k = subgroup_part() * FK; k < BK; k += SUBGROUPS_K * FK) {
    FOR_EACH_FRAGMENT(i, j) {
      FragmentA left;
      FragmentB right;
      const uint pitch_a = sign_pitch(kBlockA), pitch_b = sign_pitch(kBlockB);
      coopMatLoad(left, scratch, fragment_offset(TRANS_A == 0, pitch_a, corner.x + i * FM, k), pitch_a, STORED_AS(TRANS_A));
      coopMatLoad(right, scratch, start_b + fragment_offset(TRANS_B == 1, pitch_b, corner.y + j * FN, k), pitch_b, STORED_AS(TRANS_B));
      sums[i][j] += multiply_add(left, right, FragmentC(0));
    }
  }
}

// Each turn fetches a block, and multiplies the one before it.
void add_signs(Tile tile) {
  const uint start_b = kBlockA.rows * sign_pitch(kBlockA);
  const Operand a = operand_a(tile), b = operand_b(tile);
  [[dont_unroll]] for (uint first_k = 0; first_k < tile.k_count + BK; first_k += BK) {
    if (first_k > 0) {
      [[unroll]] for (uint i = 0; i < kChunksA; ++i) stage_signs(kBlockA, 0, i, chunks_a[i]);
      [[unroll]] for (uint i = 0; i < kChunksB; ++i) stage_signs(kBlockB, start_b, i, chunks_b[i]);
    }
    if (first_k < tile.k_count) fetch_last_block(a, b, first_k, tile.k_count - first_k);
    barrier();
    if (first_k > 0) multiply_signs(start_b);
    barrier();
  }
}

// As store_strip does, but an infinity or a NaN is now the result, and a mark is computed again.
void store_special_strip(Tile tile, uvec2 corner) {
  const uint kSweep = SUBGROUPS_K * SUBGROUP * STORE_WIDTH, own = (subgroup_part() * SUBGROUP + gl_SubgroupInvocationID) * STORE_WIDTH;
  [[dont_unroll]] for (uint element = own; element < FM * STRIP * FN; element += kSweep) {
    const uvec2 within = uvec2(element / (STRIP * FN), element % (STRIP * FN)), place = corner + within;
    const vec4 scaled = read_strip(within.x, within.y);
    const uvec4 magnitudes = floatBitsToUint(scaled) & 0x7fffffffu;
    const bvec4 is_special = greaterThanEqual(magnitudes, uvec4(kInfinity));
    const vec4 marked = mix(scaled, vec4(uintBitsToFloat(kInfinity)), greaterThanEqual(magnitudes, uvec4(kLeastSuspect)));
    const vec4 finite = true_sums(tile, place.x, place.y, mix(marked, vec4(0), is_special));
    store_results(tile.slab, place.x, place.y, mix(finite, scaled, is_special), vec4(0));
  }
}

void store_special_sums(Tile tile) {
  const uint kAcross = FRAGMENTS_N / STRIP, kStrips = FRAGMENTS_M * kAcross;
  const uvec2 corner = uvec2(tile.row, tile.column) + subgroup_place() * uvec2(FRAGMENTS_M * FM, FRAGMENTS_N * FN);
  [[dont_unroll]] for (uint strip = 0; strip < kStrips; ++strip) {
    [[unroll]] for (uint each = 0; each < kStrips; ++each) {
      if (each == strip) lay_strip(each / kAcross, each % kAcross * STRIP);
    }
    sync_strips();
    store_special_strip(tile, corner + uvec2(strip / kAcross * FM, strip % kAcross * STRIP * FN));
    sync_strips();
  }
}

void finish_tile(Tile tile) {
  uint largest = 0;
  FOR_EACH_FRAGMENT(i, j) {
    [[unroll]] for (int e = 0; e < sums[0][0].length(); ++e) largest = max(largest, magnitude_of(sums[i][j][e]));
  }
  if (largest >= kLeastSuspect) atomicOr(has_suspects, 1);
  barrier();
  if (has_suspects == 0) {
    tile.k_count = 0;  // so that the compiler drops the loop of true_sums
    store_sums(tile);
    return;
  }
  FOR_EACH_FRAGMENT(i, j) {
    [[unroll]] for (int e = 0; e < sums[0][0].length(); ++e) {
      sums[i][j][e] = magnitude_of(sums[i][j][e]) >= kLeastSuspect ? uintBitsToFloat(kMark) : sums[i][j][e];
    }
  }
  add_signs(tile);
  store_special_sums(tile);
}
