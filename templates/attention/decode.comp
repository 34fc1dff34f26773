// Attention for a few queries, which memory limits. Keys and values go straight to registers, and are read once for
// all the queries of a group of heads.
//
//   workgroup   ROWS queries, against one of SPLIT parts of the keys. The last of them to finish merges the parts.
//   team        LANES threads, each with a part of the width. It takes ITEMS keys at a time, and has its own softmax.

#include "attention/operands.glsl"
#include "attention/logits.glsl"
#include "attention/lanes.glsl"

#define FOR_EACH(name, count) [[unroll]] for (uint name = 0; name < (count); ++name)

const uint kTeams = THREADS / LANES, kChunks = WIDTH / CHUNK / LANES, kQuads = CHUNK / 4;

// A softmax over some of the keys is WIDTH sums, then the reference of its weights and their total.
const uint kStateWords = WIDTH + 2;
shared float states[ROWS][PARTS][kStateWords];

uint unit, split, batch, kv_head, first_row;
vec4 queries[ROWS][kChunks * kQuads], sums[ROWS][kChunks * kQuads];
float references[ROWS], totals[ROWS];

// The rows of a head of keys are its queries, each with the members of its group.
uint row_count() { return args.q_len * GROUP; }
uint query_of(uint r) { return min(first_row + r, row_count() - 1) / GROUP; }
uint head_of(uint r) { return kv_head * GROUP + (first_row + r) % GROUP; }
uint own_chunk(const uint c) { return THREAD % LANES + c * LANES; }

void start() {
  const uint id = args.first_group + gl_WorkGroupID.x, tiles = CEIL_DIV(row_count(), ROWS), kv_heads = args.heads / GROUP;
  unit = id / SPLIT;
  split = id % SPLIT;
  first_row = unit % tiles * ROWS;
  kv_head = unit / tiles % kv_heads;
  batch = unit / tiles / kv_heads;
  FOR_EACH(r, ROWS) {
    references[r] = kLowest;
    totals[r] = 0;
    FOR_EACH(c, kChunks) {
      const uvec4 bits = fetch(ROWS_OF(q, batch, head_of(r), args.q_len), query_of(r), own_chunk(c), HEAD_DIM);
      FOR_EACH(x, kQuads) {
        queries[r][c * kQuads + x] = widen(trim(bits, own_chunk(c), HEAD_DIM), x);
        sums[r][c * kQuads + x] = vec4(0);
      }
    }
  }
}

void raise_reference(const uint r, float raised) {
  const float decay = weigh(references[r], raised);
  references[r] = raised;
  totals[r] *= decay;
  FOR_EACH(x, kChunks * kQuads) sums[r][x] *= decay;
}

void take_keys(uint first, uint end) {
  uvec4 keys[ITEMS][kChunks], values[ITEMS][kChunks];
  FOR_EACH(i, ITEMS) FOR_EACH(c, kChunks) {
    keys[i][c] = fetch(ROWS_OF(k, batch, kv_head, end), first + i * kTeams, own_chunk(c), HEAD_DIM);
    values[i][c] = fetch(ROWS_OF(v, batch, kv_head, end), first + i * kTeams, own_chunk(c), VALUE_DIM);
  }
  FOR_EACH(r, ROWS) {
    float logits[ITEMS], peak = references[r];
    FOR_EACH(i, ITEMS) {
      const uint key = first + i * kTeams;
      vec4 products = vec4(0);
      FOR_EACH(c, kChunks) FOR_EACH(x, kQuads) {
        products += queries[r][c * kQuads + x] * widen(trim(keys[i][c], own_chunk(c), HEAD_DIM), x);
      }
      const float product = sum_lanes(products.x + products.y + (products.z + products.w));
      logits[i] = mix(logit(product, batch, head_of(r), query_of(r), key), HIDDEN, key > min(end - 1, last_key_of(query_of(r))));
#if IS_FLEX
      logits[i] = mix(HIDDEN, logits[i], is_seen(batch, head_of(r), uvec2(query_of(r), key), uvec2(query_of(r), key)));
#endif
      peak = max(peak, logits[i]);
    }
    raise_reference(r, peak);
    FOR_EACH(i, ITEMS) {
      const uint key = first + i * kTeams;
      const float weight = weigh(logits[i], peak), kept = mix(0.0, weight, survives(batch, head_of(r), query_of(r), key));
      totals[r] += weight;
      FOR_EACH(c, kChunks) FOR_EACH(x, kQuads) {
        sums[r][c * kQuads + x] += kept * widen(mix(uvec4(0), values[i][c], bvec4(key < end)), x);
      }
    }
  }
}

#if HAS_BLOCK_MASK
bool sees_any(uint first, uint end) {
  uint kinds = kHiddenBlock;
  for (uint key = first / KV_BLOCK * KV_BLOCK; key < end; key += KV_BLOCK) FOR_EACH(r, ROWS) kinds |= block_kind(batch, head_of(r), query_of(r), key);
  return kinds != kHiddenBlock;
}

// The workgroups share the range of keys that their rows see, and skip the hidden blocks within it.
void take_seen_keys() {
  uvec2 blocks = uvec2(key_blocks(), 0);
  FOR_EACH(r, ROWS) {
    Load4 kinds = kinds_of(batch, head_of(r), query_of(r));
    blocks = uvec2(min(blocks.x, kinds.at[0]), max(blocks.y, kinds.at[1]));
  }
  const uint last_end = min(blocks.y * KV_BLOCK, args.kv_len), begin = min(blocks.x * KV_BLOCK, last_end);
  const uint share = CEIL_DIV(last_end - begin, SPLIT), end = min(begin + (split + 1) * share, last_end);
  [[dont_unroll]] for (uint first = begin + split * share; first < end; first += kTeams * ITEMS) {
    if (sees_any(first, min(first + kTeams * ITEMS, end))) take_keys(first + THREAD / LANES, end);
  }
}
#endif

// Leaves a state in shared memory for each subgroup, or without SHUFFLE for each team.
void share_states() {
  const uint kPartThreads = THREADS / PARTS;
  FOR_EACH(r, ROWS) {
#if SHUFFLE
    const uint kLevels = findMSB(SUBGROUP_SIZE / LANES);
    float peak = references[r];
    FOR_EACH(level, kLevels) peak = max(peak, subgroupShuffleXor(peak, LANES << level));
    raise_reference(r, peak);
    FOR_EACH(level, kLevels) {
      totals[r] += subgroupShuffleXor(totals[r], LANES << level);
      FOR_EACH(x, kChunks * kQuads) sums[r][x] += subgroupShuffleXor(sums[r][x], LANES << level);
    }
#endif
    const uint part = THREAD / kPartThreads;
    if (THREAD % kPartThreads < LANES) {
      FOR_EACH(c, kChunks) FOR_EACH(x, CHUNK) states[r][part][own_chunk(c) * CHUNK + x] = sums[r][c * kQuads + x / 4][x % 4];
    }
    if (THREAD % kPartThreads == 0) {
      states[r][part][WIDTH] = references[r];
      states[r][part][WIDTH + 1] = totals[r];
    }
  }
  barrier();
}

#if SPLIT > 1
// Coherent, because one workgroup reads what others of the same dispatch wrote.
layout(buffer_reference, buffer_reference_align = 4) coherent buffer Partial { float at[]; };
layout(buffer_reference, buffer_reference_align = 4) coherent buffer Counters { uint at[]; };
shared bool is_last;

Partial partial(uint r, uint part) { return Partial(advance(args.partials, (unit * ROWS + r) * SPLIT + part, 4 * kStateWords)); }

bool arrives_last() {
  memoryBarrierBuffer();
  barrier();
  if (THREAD == 0) {
    is_last = atomicAdd(Counters(args.counters).at[unit], 1) == SPLIT - 1;
    if (is_last) Counters(args.counters).at[unit] = 0;
  }
  barrier();
  if (is_last) memoryBarrierBuffer();
  return is_last;
}
#endif

// A column's sum, the reference and the total.
vec3 read_state(const bool of_split, uint r, uint part, uint column) {
#if SPLIT > 1
  if (of_split) return vec3(partial(r, part).at[column], partial(r, part).at[WIDTH], partial(r, part).at[WIDTH + 1]);
#endif
  return vec3(states[r][part][column], states[r][part][WIDTH], states[r][part][WIDTH + 1]);
}

// In order, so that the result does not depend on which workgroup does it. The loads of a batch are in flight together.
vec3 merge(const bool of_splits, uint r, uint column) {
  const uint count = of_splits ? SPLIT : PARTS, kBatch = min(max(SPLIT, PARTS), 16);
  vec3 merged = vec3(0, kLowest, 0);
  [[dont_unroll]] for (uint first = 0; first < count; first += kBatch) {
    vec3 parts[kBatch];
    float peak = merged.y;
    FOR_EACH(i, kBatch) if (i < count) {
      parts[i] = mix(vec3(0, kLowest, 0), read_state(of_splits, r, min(first + i, count - 1), column), bvec3(first + i < count));
      peak = max(peak, parts[i].y);
    }
    merged.xz *= weigh(merged.y, peak);
    merged.y = peak;
    FOR_EACH(i, kBatch) if (i < count) merged.xz += parts[i].xz * weigh(parts[i].y, peak);
  }
  return merged;
}

// A thread for each result.
#define FOR_EACH_RESULT(r, column)                                                                       \
  [[dont_unroll]] for (uint at = THREAD, r = at / VALUE_DIM, column = at % VALUE_DIM; at < ROWS * VALUE_DIM; \
                       at += THREADS, r = at / VALUE_DIM, column = at % VALUE_DIM)

void main() {
  start();
#if HAS_BLOCK_MASK
  take_seen_keys();
#else
  const uint keys = last_key_of(query_of(ROWS - 1)) + 1, share = CEIL_DIV(keys, SPLIT), end = min((split + 1) * share, keys);
  [[dont_unroll]] for (uint first = split * share; first < end; first += kTeams * ITEMS) take_keys(first + THREAD / LANES, end);
#endif
  share_states();
#if SPLIT > 1
  FOR_EACH_RESULT(r, column) {
    const vec3 state = merge(false, r, column);
    partial(r, split).at[column] = state.x;
    if (column == 0) {
      partial(r, split).at[WIDTH] = state.y;
      partial(r, split).at[WIDTH + 1] = state.z;
    }
  }
  if (!arrives_last()) return;
#endif
  FOR_EACH_RESULT(r, column) {
    const vec3 state = merge(SPLIT > 1, r, column);
    const uvec4 bits = make_chunk(vec4(state.x * normaliser(state.z)), vec4(0), DTYPE);
    if (first_row + r < row_count()) {
      store_bits(locate(ROWS_OF(o, batch, head_of(r), args.q_len), query_of(r), 0), column, bits.x, DTYPE);
      if (column == 0) store_logsumexp(batch, head_of(r), query_of(r), state.y, state.z);
    }
  }
}
