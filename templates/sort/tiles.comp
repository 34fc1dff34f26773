// Sorts tiles of up to SPAN elements in shared memory, each by a team of LANES threads. A row that is one tile is then done.

#define OWN_ARGUMENTS Address searches; Index tiles, tiles_reciprocal, written, written_reciprocal; uint needed
#include "sort/records.glsl"
#include "sort/gathered.glsl"
#include "sort/pool.glsl"
#include "sort/team.glsl"

struct Tile {
  Index row, start;
  int size;  // 0 past the last row
};

Tile tile_of(int team) {
  const Index unit = OWN_GROUP * TEAMS + team, units = args.rows * args.tiles;
  Index row = min(unit, units - 1), start = 0;
  if (TO_RECORDS == 1) start = peel(row, args.tiles, args.tiles_reciprocal) * SPAN;
  return Tile(row, start, unit < units ? int(clamp(size_of_row(row) - start, Index(0), Index(SPAN))) : 0);
}

int first_slot(int team, Tile tile) {
#if TO_RECORDS
  return 0;
#elif FOLLOWS_NANS && !IS_GATHERED
  int numbers = 0;
  for (int step = 1 << findMSB(tile.size); step > 0; step /= 2) {
    if (numbers + step <= tile.size && !holds_nan(held(team * TEAM_PITCH + numbers + step - 1))) numbers += step;
  }
  return int(middle_rank(uint(numbers)));
#else
  return int(first_kept(tile.row));
#endif
}

// Neighbouring threads load neighbouring elements: along a row, or with ACROSS of neighbouring rows.
int loaded_team(uint item) { return TEAMS == 1 ? 0 : int(ACROSS == 1 ? item % TEAMS : item / SPAN); }
int loaded_place(uint item) { return int(TEAMS == 1 ? item : ACROSS == 1 ? item / TEAMS : item % SPAN); }

void main() {
  const uint thread = gl_LocalInvocationID.x;
  [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
    const Tile tile = tile_of(loaded_team(thread + i * THREADS));
    items[i] = read_record(tile.row, min(tile.start + loaded_place(thread + i * THREADS), args.pitch - 1));
  }
  [[unroll]] for (uint i = 0; i < ITEMS; ++i) hold(loaded_team(thread + i * THREADS) * TEAM_PITCH + loaded_place(thread + i * THREADS), items[i]);

  const int own_team = TEAMS == 1 ? 0 : int(thread / LANES), size = tile_of(own_team).size;
  sort_held(own_team * TEAM_PITCH, int(thread % LANES), size, TEAMS == 1 ? size : int(min(args.pitch, Index(SPAN))), int(args.needed));

  for (int item = int(thread); item < TEAMS * int(args.written); item += THREADS) {
    Index team = ACROSS == 1 ? item % TEAMS : TEAMS == 1 ? 0 : item;
    const int place = ACROSS == 1 || TEAMS == 1 ? item / TEAMS : int(peel(team, args.written, args.written_reciprocal));
    const Tile tile = tile_of(int(team));
    if (place < tile.size) write_record(tile.row, uint(tile.start + place), held(int(team) * TEAM_PITCH + first_slot(int(team), tile) + place));
  }
}
