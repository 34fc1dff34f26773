// The tiles of pass.glsl as cooperative matrices.
//
// Vulkan does not say which thread has which element, and nothing here assumes it. An element's row and column come
// from loading a table of them. What crosses threads goes through the subgroup's strip of shared memory, which has room
// for FM x FK floats and as many halves. Scores become an operand in registers only if a trial has shown that to work.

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
const uint kLeftChunks = FM * FK / 8, kLeftWords = FM * FK / 2 / SUBGROUP;

Left held[kProducts][kRows][kDepths];
Fragment scores[kProducts][kRows][kColumns], sums[kSums][kRows][kSpans];
bool swaps_words;

uint first_of_team() { return gl_SubgroupID * kTeamRows; }
uint strip_floats() { return gl_SubgroupID * STRIP_CHUNKS; }
uint strip_halves() { return strip_floats() + 2 * kLeftChunks; }

// Lavapipe counts a subgroup's barrier as one of the workgroup's, and subgroups pass different numbers of these.
void sync_strip() {
  if (LOCKSTEP == 1) subgroupMemoryBarrierShared();
  if (LOCKSTEP == 0) subgroupBarrier();
}

// Loaded anew wherever it is needed, so that it takes no registers elsewhere.
Fragment find_places() {
  Fragment places;
  coopMatLoad(places, place_table, 0, FN, ROW_MAJOR);
  return places;
}

// A place is the float 2^23 + FN * row + column.
uvec2 place_of(float place, const uint i, const uint j) {
  const uint index = floatBitsToUint(place) % (FM * FN);
  return uvec2(first_of_team() + i * FM + index / FN, j * FN + index % FN);
}

bool leads_row(float place) { return floatBitsToUint(place) % FN == 0; }
bool any_on_rows(bool condition) { return subgroupAny(condition); }
uvec4 as_staged(uvec4 bits) { return bits; }

Fragment across_rows(Fragment values, const bool is_maximum) {
  const uint kChunks = FN / 4;
  coopMatStore(values, strips, strip_floats(), kChunks, ROW_MAJOR);
  sync_strip();
  FOR_EACH_ITEM(row, FM) {
    // Rows start at different chunks, which lie in different banks.
    const uint first = strip_floats() + row * kChunks;
    vec4 parts = uintBitsToFloat(strips[first + row / 2 % kChunks]);
    FOR_EACH(c, kChunks - 1) {
      const vec4 more = uintBitsToFloat(strips[first + (row / 2 + c + 1) % kChunks]);
      parts = is_maximum ? max(parts, more) : parts + more;
    }
    const float whole = is_maximum ? max(max(parts.x, parts.y), max(parts.z, parts.w)) : parts.x + parts.y + (parts.z + parts.w);
    FOR_EACH(c, kChunks) strips[first + (row / 2 + c) % kChunks] = uvec4(floatBitsToUint(whole));
  }
  sync_strip();
  coopMatLoad(values, strips, strip_floats(), kChunks, ROW_MAJOR);
  sync_strip();
  return values;
}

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

// From the scores in columns `first` and up.
Left left_through_memory(const uint which, const uint i, const uint first) {
  FOR_EACH(j, FK / FN) coopMatStore(scores[which][i][first + j], strips, strip_floats() + j * FN / 4, FK / 4, ROW_MAJOR);
  sync_strip();
  FOR_EACH_ITEM(item, kLeftChunks) strips[strip_halves() + item] = narrow(item, 1);
  return load_left();
}

#if DIRECT
// A thread may have the same elements of both types: in the same order, or with the middle two of four pairs swapped.
Left left_in_registers(const uint which, const uint i, const uint first, bool swaps) {
  const uint kPairs = kLeftWords * FN / FK;
  uint words[kLeftWords];
  FOR_EACH(w, kLeftWords) {
    const uint j = first + w / kPairs, e = w % kPairs * 2;
    words[w] = bits_of(Half2(vec2(scores[which][i][j][e], scores[which][i][j][e + 1])));
  }
  Left left;
  FOR_EACH(w, kLeftWords) {
    const Half2 pair = halves_of(mix(words[w], words[kLeftWords == 4 && w % 3 != 0 ? 3 - w : w], swaps));
    left[2 * w] = pair.x;
    left[2 * w + 1] = pair.y;
  }
  return left;
}

bool are_equal(Left one, Left other) {
  uint difference = 0;
  FOR_EACH(w, kLeftWords) difference |= bits_of(Half2(one[2 * w], one[2 * w + 1])) ^ bits_of(Half2(other[2 * w], other[2 * w + 1]));
  return subgroupAll(difference == 0);
}

// Tries both orders on scores that are all different.
bool try_registers() {
  const Fragment places = find_places();
  FOR_EACH(j, FK / FN) scores[0][0][j] = places + Fragment(float(j * FM * FN) - 8388608.0);
  const Left expected = left_through_memory(0, 0, 0);
  sync_strip();
  swaps_words = !are_equal(left_in_registers(0, 0, 0, false), expected);
  const bool has_no_copies = expected.length() == 2 * kLeftWords && places.length() * SUBGROUP == FM * FN;
  return are_equal(left_in_registers(0, 0, 0, swaps_words), expected) && has_no_copies;
}
#else
#define left_in_registers(which, i, first, swaps) left_through_memory(which, i, first)
bool try_registers() { return false; }
#endif

// Returns whether steps may be direct.
bool prepare_tiles() {
  FOR_EACH(turn, CEIL_DIV(FM * FN, THREADS)) {
    const uint index = THREAD + turn * THREADS;
    if (index < FM * FN) place_table[index] = 0x4b000000u | index;
  }
  barrier();
  FOR_EACH(which, kSums) FOR_EACH(i, kRows) FOR_EACH(span, kSpans) sums[which][i][span] = Fragment(0);
  return try_registers();
}

void hold(const uint which, Rows rows) {
  const uint kAcross = FK / 8, size = SIZE_OF_ROWS(which);
  uvec4 bits[kRows][kDepths][CEIL_DIV(kLeftChunks, SUBGROUP)];
  FOR_EACH(i, kRows) FOR_EACH(depth, kDepths) FOR_EACH_ITEM(item, kLeftChunks) {
    bits[i][depth][turn] = fetch(rows, first_held + first_of_team() + i * FM + item / kAcross, depth * kAcross + item % kAcross, size);
  }
  FOR_EACH(i, kRows) FOR_EACH(depth, kDepths) {
    FOR_EACH_ITEM(item, kLeftChunks) {
      strips[strip_halves() + item] = trim(bits[i][depth][turn], true, depth * kAcross + item % kAcross, size);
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
    FOR_EACH(i, kRows) {
      if (step.is_direct) {
        weights[i] = left_in_registers(which, i, depth * FK / FN, swaps_words);
      } else {
        weights[i] = left_through_memory(which, i, depth * FK / FN);
      }
    }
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
