// The tiles of pass.glsl as cooperative matrices.
//
// Vulkan does not say which thread has which element, and nothing here assumes it. exchange.glsl has the operations
// that depend on it. Each subgroup has a strip of shared memory, with room for FM x FK floats and as many halves.

#extension GL_KHR_shader_subgroup_vote : require

#define THREAD (gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID)
#define Fragment coopmat<float, gl_ScopeSubgroup, FM, FN, gl_MatrixUseAccumulator>
#define Left coopmat<Half, gl_ScopeSubgroup, FM, FK, gl_MatrixUseA>
#define Right coopmat<Half, gl_ScopeSubgroup, FK, FN, gl_MatrixUseB>
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor

// The subgroup's threads take `count` items between them.
#define FOR_EACH_ITEM(item, count)                                                                           \
  [[unroll]] for (uint turn = 0, item = gl_SubgroupInvocationID; turn < CEIL_DIV(count, SUBGROUP); ++turn, item += SUBGROUP) \
    if ((count) % SUBGROUP == 0 || item < (count))

const uint kRows = FRAGMENTS_M, kColumns = FRAGMENTS_N, kTeamRows = FRAGMENTS_M * FM;
const uint kDepths = WIDTH / FK, kSpans = WIDTH / FN / SLICES;
const uint kLeftChunks = FM * FK / 8;

Left held[kProducts][kRows][kDepths];
Fragment scores[kProducts][kRows][kColumns], sums[kSums][kRows][kSpans];

uint first_of_team() { return gl_SubgroupID * kTeamRows; }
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
uvec4 as_staged(uvec4 bits) { return bits; }

// Eight of the strip's floats as a chunk.
uvec4 narrow(uint item, float factor) {
  const uint at = strip_floats() + 2 * item;
  return make_chunk(uintBitsToFloat(strips[at]) * factor, uintBitsToFloat(strips[at + 1]) * factor, DTYPE);
}

Left load_left() {
  Left left;
  sync_strip();
  coopMatLoad(left, strips, strip_halves(), FK / 8, ROW_MAJOR);
  return left;
}

#include "attention/exchange.glsl"

void prepare_tiles() {
  prepare_places();
  FOR_EACH(which, kSums) FOR_EACH(i, kRows) FOR_EACH(span, kSpans) sums[which][i][span] = Fragment(0);
}

void hold(const uint which, Rows rows) {
  const uint kAcross = FK / 8, size = SIZE_OF_ROWS(which);
  uvec4 bits[kRows][kDepths][CEIL_DIV(kLeftChunks, SUBGROUP)];
  FOR_EACH(i, kRows) FOR_EACH(depth, kDepths) FOR_EACH_ITEM(item, kLeftChunks) {
    bits[i][depth][turn] = fetch(rows, first_held + first_of_team() + i * FM + item / kAcross, depth * kAcross + item % kAcross, size);
  }
  FOR_EACH(i, kRows) FOR_EACH(depth, kDepths) {
    FOR_EACH_ITEM(item, kLeftChunks) {
      strips[strip_halves() + item] = trim(bits[i][depth][turn], depth * kAcross + item % kAcross, size);
    }
    held[which][i][depth] = load_left();
    sync_strip();
  }
}

void multiply(const uint which, Step step) {
  FOR_EACH(i, kRows) FOR_EACH(j, kColumns) scores[which][i][j] = Fragment(0);
  FOR_EACH(depth, kDepths) FOR_EACH(j, kColumns) {
    if (depth * FK < SIZE_OF_ROWS(which)) {
      Right right;
      const uint at = block_at(step.stage, which, step.row + j * FN, depth * FK / 8);
      coopMatLoad(right, blocks, at, PITCH, gl_CooperativeMatrixLayoutColumnMajor);
      FOR_EACH(i, kRows) scores[which][i][j] = coopMatMulAdd(held[which][i][depth], right, scores[which][i][j]);
    }
  }
}

uint first_chunk_of(const uint span) { return (slice * kSpans + span) * FN / 8; }

void accumulate(const uint which, const uint block, Step step) {
  FOR_EACH(depth, kStep / FK) {
    Left weights[kRows];
    FOR_EACH(i, kRows) weights[i] = as_left(which, i, depth * FK / FN);
    FOR_EACH(span, kSpans) {
      if (span * FN < SIZE_OF_ROWS(block)) {
        Right right;
        coopMatLoad(right, blocks, block_at(step.stage, block, step.row + depth * FK, first_chunk_of(span)), PITCH, ROW_MAJOR);
        FOR_EACH(i, kRows) sums[which][i][span] = coopMatMulAdd(weights[i], right, sums[which][i][span]);
      }
    }
  }
}

void scale_sums(const uint i, Fragment factors) { FOR_EACH(span, kSpans) sums[0][i][span] = sums[0][i][span] * factors; }

void store_sums(const uint which, Rows rows, const uint size, float factor) {
  const uint kAcross = FN / 8;
  FOR_EACH(i, kRows) FOR_EACH(span, kSpans) {
    coopMatStore(sums[which][i][span], strips, strip_floats(), FN / 4, ROW_MAJOR);
    sync_strip();
    FOR_EACH_ITEM(item, FM * kAcross) {
      const uint row = first_held + first_of_team() + i * FM + item / kAcross;
      store(rows, row, first_chunk_of(span) + item % kAcross, size, narrow(item, factor));
    }
    sync_strip();
  }
}
