// The tiles of pass.glsl in plain registers. A Fragment is one score, of which all LANES threads have a copy.

#define Fragment float[1]

const uint kRows = TM, kColumns = TN, kChunks = WIDTH / CHUNK / LANES;
const uint kTeamThreads = SHUFFLE == 1 ? SUBGROUP_SIZE : THREADS, kTeamRows = kTeamThreads / LANES * TM;

vec4 held[kProducts][TM][kChunks], sums[kSums][TM][kChunks];
Fragment scores[kProducts][TM][TN];

uint first_of_team() { return THREAD / kTeamThreads * kTeamRows; }
uint own_chunk(const uint c) { return THREAD % LANES + c * LANES; }

Fragment find_places() { return Fragment(0); }
uvec2 place_of(float place, const uint i, const uint j) { return uvec2(THREAD / LANES * TM + i, j); }
bool leads_row(float place) { return THREAD % LANES == 0; }

bool any_on_rows(bool condition) { return condition; }
Fragment across_rows(Fragment values, const bool is_maximum) { return values; }

void put_in_block(uint at, Joined bits) { blocks[at] = floatBitsToUint(widen(bits[0], 0)); }

vec4 staged(const uint which, Step step, const uint j, const uint c) {
  return uintBitsToFloat(blocks[block_at(step.stage, which, step.row + j, own_chunk(c))]);
}

void prepare_tiles() {
  FOR_EACH(which, kSums) FOR_EACH(i, TM) FOR_EACH(c, kChunks) sums[which][i][c] = vec4(0);
}

void hold(const uint which, Rows rows) {
  FOR_EACH(i, TM) FOR_EACH(c, kChunks) {
    const uvec4 bits = fetch(rows, first_held + place_of(0, i, 0).x, own_chunk(c), SIZE_OF_ROWS(which));
    held[which][i][c] = widen(trim(bits, own_chunk(c), SIZE_OF_ROWS(which)), 0);
  }
}

void multiply(const uint which, Step step) {
  FOR_EACH(j, TN) {
    float products[TM];
    FOR_EACH(i, TM) products[i] = 0;
    FOR_EACH(c, kChunks) {
      const vec4 other = staged(which, step, j, c);
      FOR_EACH(x, 4) FOR_EACH(i, TM) products[i] += held[which][i][c][x] * other[x];
    }
    FOR_EACH(i, TM) scores[which][i][j][0] = sum_lanes(products[i]);
  }
}

void accumulate(const uint which, const uint block, Step step) {
  FOR_EACH(j, TN) FOR_EACH(c, kChunks) {
    const vec4 other = staged(block, step, j, c);
    FOR_EACH(i, TM) sums[which][i][c] += scores[which][i][j][0] * other;
  }
}

void scale_sums(const uint i, Fragment factors) { FOR_EACH(c, kChunks) sums[0][i][c] *= factors[0]; }

void store_sums(const uint which, Rows rows, const uint size, float factor) {
  FOR_EACH(i, TM) FOR_EACH(c, kChunks) {
    store(rows, first_held + place_of(0, i, 0).x, own_chunk(c), size, make_chunk(sums[which][i][c] * factor, vec4(0), DTYPE));
  }
}

#if SPLITS_KEYS
void store_partial_sums() {
  FOR_EACH(i, TM) FOR_EACH(c, kChunks) {
    if (own_chunk(c) < PARTIAL_QUADS) store_partial(first_held + place_of(0, i, 0).x, own_chunk(c), sums[0][i][c]);
  }
}
#endif
