// Moves the records of a chunk to their places by one digit, a tile at a time. A tile is first put in order in shared
// memory, so that neighbouring threads write neighbouring places.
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

shared uint shifts[DIGITS];  // from a record's slot in the ordered tile to its place in the row

int thread;
uint next_places[kOwn];

void find_first_places(Index row, Index chunk) {
  const int parts = int(IS_BATCHED == 1 ? batches() : args.chunks), own_part = int(IS_BATCHED == 1 ? chunk / BATCH : chunk);
  uint smaller = 0;
  [[unroll]] for (int i = 0; i < kOwn; ++i) {
    const int digit = thread * kOwn + i;
    if (digit >= DIGITS) continue;
    next_places[i] = smaller + (IS_BATCHED == 1 ? Load4(counts_at(row, chunk)).at[digit] : 0);
    [[dont_unroll]] for (int first = 0; first < parts; first += 8) {
      [[unroll]] for (int j = 0; j < 8; ++j) {
        const int part = min(first + j, parts - 1);
        const uint count = Load4(IS_BATCHED == 1 ? totals_at(row, part) : counts_at(row, part)).at[digit];
        next_places[i] += first + j < own_part ? count : 0;
        smaller += first + j < parts ? count : 0;
      }
    }
  }
  const uint before = sum_before(thread, smaller);
  [[unroll]] for (int i = 0; i < kOwn; ++i) next_places[i] += before;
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
    const uint shift = next_places[i] - slot;
    [[unroll]] for (int team = 0; team < TEAMS; ++team) {
      const uint count = pool[team * kTeamPitch + digit] >> 16;
      pool[team * kTeamPitch + digit] = slot;
      slot += count;
    }
    shifts[digit] = shift;
    next_places[i] = shift + slot;
  }
}

void main() {
  thread = OWN_THREAD;
  const int team = int(uint(thread) / LANES), lane = int(uint(thread) % LANES), own = team * LANES * ITEMS + lane;
  Index row, chunk;
  find_chunk(args.chunks, row, chunk);
  find_first_places(row, chunk);
  const Index end = min((chunk + 1) * args.chunk_length, args.row_length);
  [[dont_unroll]] for (Index start = chunk * args.chunk_length; start < end; start += PLANE) {
    const int size = int(min(end - start, Index(PLANE)));
    Record records[ITEMS];
    uint slots[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; ++i) records[i] = read_record(row, start + min(own + i * LANES, size - 1));
    for (int i = thread; i < TEAMS * kTeamPitch; i += THREADS) pool[i] = 0;
    barrier();
    // What lies past the row takes the last digit, and so the last slots.
#define OWN_WORD(i) (team * kTeamPitch + (own + (i) * LANES < size ? digit_of(records[i]) : DIGITS - 1))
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
      const uint place = shifts[digit_of(record)] + slot - (TO_RECORDS == 1 ? 0 : args.first_rank);
      if (slot < size) write_record(row, place, record);
    }
    barrier();
  }
}
