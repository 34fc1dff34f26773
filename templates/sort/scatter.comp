// Moves the records of a tile to their places by one digit. They are first put in order in shared memory, so that
// neighbouring threads write neighbouring places. Neighbouring workgroups then complete each other's cache lines.
//
// Each team of up to 16 lanes ranks a stretch of the tile. It has a word for each digit, whose high half counts the
// records so far, and in whose low half the lanes that have the digit mark themselves.

#if IN_SUBGROUPS
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_memory_scope_semantics : require
#define TEAM_BARRIER controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease)
#define OWN_THREAD int(gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID)
#else
#define TEAM_BARRIER barrier()
#define OWN_THREAD int(gl_LocalInvocationID.x)
#endif

#include "sort/digits.glsl"
#include "sort/pool.glsl"
#include "sort/sums.glsl"

const int kOwn = CEIL_DIV(DIGITS, THREADS);  // the neighbouring digits that a thread looks after
const int kTeamPitch = DIGITS + 1;

// First the row's count of each digit. Then the way from a record's slot in the ordered tile to its place in the row.
shared uint by_digit[DIGITS];

int thread;
uint first_places[kOwn];

void find_first_places(Index row, Index tile) {
  const Index chunk = IS_CHUNKED == 1 ? tile / args.chunk_tiles : tile;
  uint smaller = 0;
  [[unroll]] for (int i = 0; i < kOwn; ++i) {
    const int digit = thread * kOwn + i;
    if (digit >= DIGITS) continue;
    first_places[i] = smaller + (IS_CHUNKED == 1 ? Load4(tile_counts_at(row, tile)).at[digit] : 0);
#if HAS_OFFSETS
    first_places[i] += Load4(counts_at(row, chunk)).at[digit];
    const uint total = Load4(totals_at(row)).at[digit];
#else
    uint total = 0;
    [[dont_unroll]] for (Index first = 0; first < args.chunks; first += 8) {
      [[unroll]] for (int j = 0; j < 8; ++j) {
        const uint count = Load4(counts_at(row, min(first + j, args.chunks - 1))).at[digit];
        first_places[i] += first + j < chunk ? count : 0;
        total += first + j < args.chunks ? count : 0;
      }
    }
#endif
    by_digit[digit] = total;
    smaller += total;
  }
  const uint before = sum_before(thread, smaller);
  [[unroll]] for (int i = 0; i < kOwn; ++i) first_places[i] += before;
}

// Among the team's records with this word's digit.
uint rank_in_team(uint word, int lane) {
  const uint mark = 1u << lane;
  atomicAdd(pool[word], 0x10000u + mark);
  TEAM_BARRIER;
  const uint state = pool[word], marks = state & 0xffffu;
  TEAM_BARRIER;
  // The marks of the next record may come first. They are added too, so the order does not matter.
  if (marks < 2 * mark) atomicAdd(pool[word], 0 - marks);
  return (state >> 16) - bitCount(marks >> lane);
}

// Turns each team's count of a digit into the slot where its records start.
void find_slots() {
  uint own = 0;
  if (thread * kOwn < DIGITS) {
    [[unroll]] for (int i = 0; i < kOwn * TEAMS; ++i) own += pool[i % TEAMS * kTeamPitch + thread * kOwn + i / TEAMS] >> 16;
  }
  uint slot = sum_before(thread, own);
  if (thread * kOwn >= DIGITS) return;
  [[unroll]] for (int i = 0; i < kOwn; ++i) {
    const int digit = thread * kOwn + i;
    by_digit[digit] = first_places[i] - slot;
    [[unroll]] for (int team = 0; team < TEAMS; ++team) {
      const uint count = pool[team * kTeamPitch + digit] >> 16;
      pool[team * kTeamPitch + digit] = slot;
      slot += count;
    }
  }
}

void main() {
  thread = OWN_THREAD;
  const int team = int(uint(thread) / LANES), lane = int(uint(thread) % LANES), own = team * LANES * ITEMS + lane;
  Index row, tile;
  find_chunk(args.tiles, row, tile);
  const Index start = tile * PLANE;
  const int size = int(min(args.row_length - start, Index(PLANE)));
  const uint first_kept = TO_RECORDS == 1 ? 0 : args.first_rank;
  Record records[ITEMS];
  [[unroll]] for (int i = 0; i < ITEMS; ++i) records[i] = read_record(row, start + min(own + i * LANES, size - 1));
  for (int i = thread; i < TEAMS * kTeamPitch; i += THREADS) pool[i] = 0;
  find_first_places(row, tile);

  // A digit that the whole row shares, as the high ones of small integers are, leaves the order as it is.
  if (by_digit[digit_of(records[0])] == uint(args.row_length)) {
    [[unroll]] for (int i = 0; i < ITEMS; ++i) {
      if (own + i * LANES < size) write_record(row, uint(start + own + i * LANES) - first_kept, records[i]);
    }
    return;
  }

  // What lies past the row takes the last digit, and so the last slots.
#define OWN_WORD(i) (team * kTeamPitch + (own + (i) * LANES < size ? digit_of(records[i]) : DIGITS - 1))
  uint slots[ITEMS];
  [[unroll]] for (int i = 0; i < ITEMS; ++i) slots[i] = rank_in_team(OWN_WORD(i), lane);
  barrier();
  find_slots();
  barrier();
  [[unroll]] for (int i = 0; i < ITEMS; ++i) slots[i] += pool[OWN_WORD(i)];
  barrier();
  [[unroll]] for (int i = 0; i < ITEMS; ++i) hold(int(slots[i]), records[i]);
  barrier();
  [[unroll]] for (int i = 0; i < ITEMS; ++i) {
    const int slot = thread + i * THREADS;
    const Record record = held(slot);
    const uint place = by_digit[digit_of(record)] + slot - first_kept;
    if (slot < size) write_record(row, place, record);
  }
}
