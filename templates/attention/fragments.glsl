// The tiles of pass.glsl as cooperative matrices.
//
// Vulkan does not say which thread has which element, and nothing here assumes it. exchange.glsl has the operations
// that depend on it. Each subgroup has a strip of shared memory, with room for FM x FK floats and as many halves.
// f32 is multiplied as bf16 terms, which lie side by side in a block's rows; see gemm/terms.glsl.

#extension GL_KHR_shader_subgroup_vote : require
#include "gemm/fragment.glsl"
#include "gemm/terms.glsl"
#include "gemm/term_products.glsl"

#define THREAD (gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID)
#define Fragment FragmentC
#define Left FragmentA[TERMS]
#define Right FragmentB[TERMS]
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor

// The subgroup's threads take `count` items between them.
#define FOR_EACH_ITEM(item, count)                                                                           \
  [[unroll]] for (uint turn = 0, item = gl_SubgroupInvocationID; turn < CEIL_DIV(count, SUBGROUP); ++turn, item += SUBGROUP) \
    if ((count) % SUBGROUP == 0 || item < (count))

const uint kRows = FRAGMENTS_M, kColumns = FRAGMENTS_N, kTeamRows = FRAGMENTS_M * FM;
const uint kDepths = WIDTH / FK / SHARES, kSpans = WIDTH / FN / SLICES / SHARES;
const uint kLeftChunks = FM * FK / 8, kLeftTurns = CEIL_DIV(kLeftChunks, SUBGROUP);

Left held[kProducts][kRows][kDepths];
Fragment scores[kProducts][kRows][kColumns], sums[kSums][kRows][kSpans];

// A depth counts the fragments of a row. OWN_DEPTH places one of the subgroup's among all.
#if SHARES > 1
uint first_of_team() { return gl_SubgroupID / SHARES * kTeamRows; }
#define OWN_DEPTH(depth) (gl_SubgroupID % SHARES * kDepths + (depth))
#else
uint first_of_team() { return gl_SubgroupID * kTeamRows; }
#define OWN_DEPTH(depth) depth
#endif
uint strip_floats() { return gl_SubgroupID * STRIP_CHUNKS; }
uint strip_halves() { return strip_floats() + 2 * kLeftChunks; }

// Lavapipe counts a subgroup's barrier as one of the workgroup's, and subgroups pass different numbers of these.
void sync_strip() {
  if (LOCKSTEP == 1) subgroupMemoryBarrierShared();
  if (LOCKSTEP == 0) subgroupBarrier();
}

// A place is the float 2^23 + FN * row + column.
uvec2 place_of(float place, const uint i, const uint j) {
  const uint index = floatBitsToUint(place) % (FM * FN);
  return uvec2(first_of_team() + i * FM + index / FN, j * FN + index % FN);
}

bool leads_row(float place) { return floatBitsToUint(place) % FN == 0; }
bool any_on_rows(bool condition) { return subgroupAny(condition); }

#if DTYPE == F32
const float kUnscale = 1 / (kTermScale * kTermScale);

// One that has overflowed becomes NaN. As minus infinity it would pass unnoticed.
precise float unscale_score(float score) { return fma(score, 0, score * kUnscale); }

uvec4[TERMS] terms_of(Joined bits) {
  vec4 low = uintBitsToFloat(bits[0]) * kTermScale, high = uintBitsToFloat(bits[1]) * kTermScale;
  uvec4 terms[TERMS];
  FOR_EACH(term, TERMS) terms[term] = uvec4(take_term(low, term), take_term(high, term));
  return terms;
}

void add_product(inout Fragment sum, Left left, Right right) {
  Fragment part = START_PART(sum);
  FOR_EACH_PRODUCT(product) part = multiply_add(left[TERM_OF_A(product)], right[TERM_OF_B(product)], part);
  FINISH_PART(sum, part);
}
#else
uvec4[TERMS] terms_of(Joined bits) { return bits; }
void add_product(inout Fragment sum, Left left, Right right) { sum = coopMatMulAdd(left[0], right[0], sum); }
#endif

void put_in_block(uint at, Joined bits) {
  const uvec4 terms[TERMS] = terms_of(bits);
  FOR_EACH(term, TERMS) blocks[at + term * WIDTH / 8] = terms[term];
}

// A chunk of the strip's floats, in the dtype.
uvec4 narrow(uint chunk, float factor) {
  const uint at = strip_floats() + chunk * CHUNK / 4;
  return make_chunk(uintBitsToFloat(strips[at]) * factor, uintBitsToFloat(strips[at + CHUNK / 4 - 1]) * factor, DTYPE);
}

// From this thread's items of it, in rows of FK.
Left make_left(Joined items[kLeftTurns]) {
  uvec4 terms[kLeftTurns][TERMS];
  FOR_EACH(turn, kLeftTurns) terms[turn] = terms_of(items[turn]);
  Left left;
  FOR_EACH(term, TERMS) {
    FOR_EACH_ITEM(item, kLeftChunks) strips[strip_halves() + item] = terms[turn][term];
    sync_strip();
    coopMatLoad(left[term], strips, strip_halves(), FK / 8, ROW_MAJOR);
    sync_strip();
  }
  return left;
}

#include "attention/exchange.glsl"

void prepare_tiles() {
#if SHARES > 1
  slice = slice * SHARES + gl_SubgroupID % SHARES;
#endif
  prepare_places();
  FOR_EACH(which, kSums) FOR_EACH(i, kRows) FOR_EACH(span, kSpans) sums[which][i][span] = Fragment(0);
}

void hold(const uint which, Rows rows) {
  const uint kAcross = FK / 8, size = SIZE_OF_ROWS(which);
  Joined bits[kRows][kDepths][kLeftTurns];
  FOR_EACH(i, kRows) FOR_EACH(depth, kDepths) FOR_EACH_ITEM(item, kLeftChunks) {
    bits[i][depth][turn] = fetch_joined(rows, first_held + first_of_team() + i * FM + item / kAcross, OWN_DEPTH(depth) * kAcross + item % kAcross, size);
  }
  FOR_EACH(i, kRows) FOR_EACH(depth, kDepths) {
    FOR_EACH_ITEM(item, kLeftChunks) {
      bits[i][depth][turn] = trim_joined(bits[i][depth][turn], OWN_DEPTH(depth) * kAcross + item % kAcross, size);
    }
    held[which][i][depth] = make_left(bits[i][depth]);
  }
}

#if SHARES > 1
uint share_at(uint subgroup, const uint i, const uint j) { return (subgroup * kTeamRows + i * FM) * SHARE_PITCH + j * FN / 4; }

// Each subgroup has summed over its share of the width, and adds what the rest of its team have.
void add_shares(const uint which) {
  if (which > 0 || STEPS > 1) barrier();  // or else one has ended the last turn
  FOR_EACH(i, kRows) FOR_EACH(j, kColumns) coopMatStore(scores[which][i][j], shares, share_at(gl_SubgroupID, i, j), SHARE_PITCH, ROW_MAJOR);
  barrier();
#if SPLITS_KEYS && ROLE == FOR_OUTPUT && SHARES > 2
  // The team stores one reference for all its sums, so its members must round alike, and add in one order.
  const uint leader = gl_SubgroupID / SHARES * SHARES;
  FOR_EACH(i, kRows) FOR_EACH(j, kColumns) coopMatLoad(scores[which][i][j], shares, share_at(leader, i, j), SHARE_PITCH, ROW_MAJOR);
#else
  const uint leader = gl_SubgroupID;
#endif
  FOR_EACH(other, SHARES - 1) FOR_EACH(i, kRows) FOR_EACH(j, kColumns) {
    Fragment theirs;
    coopMatLoad(theirs, shares, share_at(leader ^ (other + 1), i, j), SHARE_PITCH, ROW_MAJOR);
    scores[which][i][j] += theirs;
  }
}
#endif

void multiply(const uint which, Step step) {
  FOR_EACH(i, kRows) FOR_EACH(j, kColumns) scores[which][i][j] = Fragment(0);
  FOR_EACH(depth, kDepths) FOR_EACH(j, kColumns) {
    if (depth * FK < SIZE_OF_ROWS(which)) {
      Right right;
      const uint at = block_at(step.stage, which, step.row + j * FN, OWN_DEPTH(depth) * FK / 8);
      FOR_EACH(term, TERMS) coopMatLoad(right[term], blocks, at + term * WIDTH / 8, PITCH, gl_CooperativeMatrixLayoutColumnMajor);
      FOR_EACH(i, kRows) add_product(scores[which][i][j], held[which][i][depth], right);
    }
  }
#if SHARES > 1
  add_shares(which);
#endif
#if DTYPE == F32
  FOR_EACH(i, kRows) FOR_EACH(j, kColumns) FOR_EACH_ELEMENT(e) {
    scores[which][i][j][e] = unscale_score(scores[which][i][j][e]);
  }
#endif
}

uint first_chunk_of(const uint span) { return (slice * kSpans + span) * FN / 8; }

void accumulate(const uint which, const uint block, Step step) {
  FOR_EACH(depth, kStep / FK) {
    Left weights[kRows];
    FOR_EACH(i, kRows) weights[i] = as_left(which, i, depth * FK / FN);
    FOR_EACH(span, kSpans) {
      if (span * FN < SIZE_OF_ROWS(block)) {
        Right right;
        const uint at = block_at(step.stage, block, step.row + depth * FK, first_chunk_of(span));
        FOR_EACH(term, TERMS) coopMatLoad(right[term], blocks, at + term * WIDTH / 8, PITCH, ROW_MAJOR);
        FOR_EACH(i, kRows) add_product(sums[which][i][span], weights[i], right);
      }
    }
  }
}

void scale_sums(const uint i, Fragment factors) { FOR_EACH(span, kSpans) sums[0][i][span] = sums[0][i][span] * factors; }

#if DTYPE == F32
// Gives NaN if any of the subgroup's sums is not finite, and else 0. Its rows then go to repair.glsl.
float unscale_sums(const uint which) {
  uint largest = 0;
  FOR_EACH(i, kRows) FOR_EACH(span, kSpans) {
    FOR_EACH_ELEMENT(e) largest = max(largest, floatBitsToUint(sums[which][i][span][e]) & 0x7fffffffu);
    sums[which][i][span] = sums[which][i][span] * kUnscale;
  }
  return subgroupAny(largest >= 0x7f800000u) ? uintBitsToFloat(0x7fc00000u) : 0;
}
#endif

void store_sums(const uint which, Rows rows, const uint size, float factor) {
  const uint kAcross = FN / CHUNK;
#if DTYPE == F32
  factor += unscale_sums(which);
#endif
  FOR_EACH(i, kRows) FOR_EACH(span, kSpans) {
    coopMatStore(sums[which][i][span], strips, strip_floats(), FN / 4, ROW_MAJOR);
    sync_strip();
    FOR_EACH_ITEM(item, FM * kAcross) {
      const uint row = first_held + first_of_team() + i * FM + item / kAcross;
      store(rows, row, JOINED * first_chunk_of(span) + item % kAcross, size, narrow(item, factor));
    }
    sync_strip();
  }
}

#if SPLITS_KEYS
void store_partial_sums() {
  const uint kAcross = FN / 4;
#if DTYPE == F32
  const float factor = 1 + unscale_sums(0);
#else
  const float factor = 1;
#endif
  FOR_EACH(i, kRows) FOR_EACH(span, kSpans) {
    coopMatStore(sums[0][i][span], strips, strip_floats(), kAcross, ROW_MAJOR);
    sync_strip();
    FOR_EACH_ITEM(item, FM * kAcross) {
      const uint row = first_held + first_of_team() + i * FM + item / kAcross, quad = 2 * first_chunk_of(span) + item % kAcross;
      if (quad < PARTIAL_QUADS) store_partial(row, quad, uintBitsToFloat(strips[strip_floats() + item]) * factor);
    }
    sync_strip();
  }
}
#endif
