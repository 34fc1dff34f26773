// Which elements a thread takes, and how it loads and stores them.
//
//   workgroup   TEAMS teams
//   team        LANES threads that share a unit: one row, or with ACROSS, VECTOR rows that are neighbours in memory
//   tile        LANES x LOADS chunks of a unit. A chunk runs along the row, or with ACROSS, over the unit's rows.
//
// RAGGED rows do not start or end on a chunk. Their chunks are the aligned ones that cover them, with the ends masked.

#include "reduce/operands.glsl"

const int kRows = ACROSS == 1 ? VECTOR : 1, kRun = VECTOR / kRows, kTile = LANES * LOADS;
const uint kWhole = (1u << VECTOR) - 1;

int thread, team, lane;
uint unit_group, split;
Index first_tile, tiles;

void find_work(uint group) {
#if SHUFFLE > 1
  thread = int(gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID);
#else
  thread = int(gl_LocalInvocationID.x);
#endif
  team = int(ACROSS == 1 ? uint(thread) % TEAMS : uint(thread) / LANES);
  lane = int(ACROSS == 1 ? uint(thread) / TEAMS : uint(thread) % LANES);
#if IS_SPLIT
  unit_group = group % args.unit_groups;
  split = group / args.unit_groups;
  first_tile = Index(split) * args.split_tiles;
  tiles = ONE_TILE == 1 ? 1 : min(args.split_tiles, CEIL_DIV(args.chunks, kTile) - first_tile);
#else
  unit_group = group;
  split = 0;
  first_tile = 0;
#if ONE_TILE
  tiles = 1;
#else
  tiles = args.split_tiles;
#endif
#endif
}

// Lavapipe runs a loop's body once more with no thread active, and still makes the loads whose address all share.
Index own_tile(Index step) { return first_tile + (ONE_TILE == 1 ? 0 : clamp(step, 0, tiles - 1)); }

// A team past the last unit repeats it and stores nothing, so that it can keep to the barriers.
struct Unit {
  Offsets offsets;
  bool exists;
  Real3 statistics[kRows];
};

Index row_of(Unit unit, int row) { return unit.offsets[kRow] + row * ALONG_WIDTH[kRow]; }

Unit find_unit(uint group) {
  Unit unit;
  Index index = Index(group) * TEAMS + team;
  unit.exists = TEAMS == 1 || index < args.units;
  index = min(index, args.units - 1);
  Offsets offsets = no_offsets();
#if KEPT_RANK > 1
  step_along(offsets, kRows * peel(index, args.across, args.across_reciprocal), ALONG_WIDTH);
  WALK_SLABS
#else
  step_along(offsets, kRows * index, ALONG_WIDTH);
#endif
  unit.offsets = offsets;
  [[unroll]] for (int row = 0; row < kRows; ++row) unit.statistics[row] = statistics_of(row_of(unit, row));
  return unit;
}

// A place past the row's end repeats an earlier one, so that loads need no branch.
struct Place {
  Offsets offsets;
  Index at;
  uint inside;   // a bit for each element that is in the row
  uint counted;  // the same, but none for a repeat
};

Place locate(Unit unit, Index chunk, const bool is_whole) {
  Place place;
  place.inside = kWhole;
  place.counted = mix(0u, kWhole, is_whole ? true : chunk < args.chunks);
  Index index = is_whole ? chunk : min(chunk, args.chunks - 1);
  Offsets offsets = unit.offsets;
#if REDUCED_RANK > 1
  Index position = kRun * peel(index, args.along, args.along_reciprocal);
  place.at = index * args.run_length;
  WALK_SEGMENTS
#else
  Index position = kRun * index;
  place.at = 0;
#endif
#if RAGGED
  position -= (offsets[kData] + int(args.lead)) & VECTOR - 1;
  if (!is_whole) {
    const bool is_past = position >= args.run_length;
    position -= mix(0, VECTOR, is_past);
    place.inside = kWhole << int(max(-position, 0)) & (1u << int(min(args.run_length - position, VECTOR))) - 1;
    place.counted &= mix(place.inside, 0u, is_past);
  }
#endif
  step_along(offsets, position, ALONG_LENGTH);
  place.offsets = offsets;
  place.at += position;
  return place;
}

// A tile's first WHOLE_LOADS loads are known to end inside the row, and need neither clamps nor masks.
Place locate(Unit unit, Index tile, int load) {
  return locate(unit, tile * kTile + load * LANES + lane, load >= RAGGED && load < WHOLE_LOADS);
}

bool counts(Place place, int e) { return RAGGED == 1 ? (place.counted & 1u << e) != 0 : place.counted != 0; }

#define Values Real[VECTOR]

struct Chunk {
  uvec4 x, dy;
  Values weight, bias, drift;
};

#if HAS_WEIGHT || HAS_BIAS
Values load_side(Address side, Place place) {
  Values values;
#if SIDE_VECTOR
  const int kPiece = min(VECTOR, 16 / SIZE_SIDE);
  [[unroll]] for (int first = 0; first < VECTOR; first += kPiece) {
    const uvec4 bits = load_bytes(element_at(side, place.offsets[kSide] + first, SIZE_SIDE), kPiece * SIZE_SIDE, 16);
    [[unroll]] for (int e = 0; e < kPiece; ++e) values[first + e] = Real(FROM_SIDE(bits, e));
  }
#else
  const Index stride = ACROSS == 1 ? ALONG_WIDTH[kSide] : ALONG_LENGTH[kSide];
  [[unroll]] for (int e = 0; e < VECTOR; ++e) {
    const int nearest = RAGGED == 1 ? clamp(e, findLSB(place.inside), findMSB(place.inside)) : e;
    values[e] = LOAD_ONE(side, place.offsets[kSide] + nearest * stride, FROM_SIDE, SIZE_SIDE);
  }
#endif
  return values;
}
#endif

#if FUSES
// A ragged chunk may reach past the last element, and then repeats the last piece.
uvec4 produce(Index offset, const bool stores) {
  const int kPiece = VECTOR < 4 ? VECTOR : 4;
  uvec4 bits = uvec4(0);
  [[unroll]] for (int first = 0; first < VECTOR; first += kPiece) {
    const int at = RAGGED == 1 ? min(offset + first, args.fusion_elements - 1 & -kPiece) : offset + first;
    const vec4 values = fuse(at, vec4(0), kPiece, stores);
    [[unroll]] for (int e = 0; e < kPiece; ++e) PUT_X(bits, first + e, VECTOR, values[e]);
  }
  return bits;
}
#endif

// The compiler drops the loads whose values a kernel does not use. A producer stores its other results at `is_first`.
Chunk load_chunk(Place place, const bool is_first) {
  Chunk chunk;
  chunk.x = chunk.dy = uvec4(0);
  [[unroll]] for (int e = 0; e < VECTOR; ++e) chunk.weight[e] = 1, chunk.bias[e] = chunk.drift[e] = 0;
#if FUSES
  chunk.x = produce(place.offsets[kData], is_first);
#elif HAS_X
  chunk.x = load_bytes(element_at(args.x, place.offsets[kData], SIZE_X), VECTOR * SIZE_X, 16);
#endif
#if HAS_DY
  chunk.dy = load_bytes(element_at(args.dy, place.offsets[kData], SIZE_DY), VECTOR * SIZE_DY, 16);
#endif
#if HAS_WEIGHT
  chunk.weight = load_side(args.weight, place);
#endif
#if HAS_BIAS
  chunk.bias = load_side(args.bias, place);
#endif
#if READS_DRIFTS
  chunk.drift = load_side(args.drifts, place);
#endif
  return chunk;
}

Element element_of(Unit unit, Place place, Chunk chunk, int e) {
  const Real3 statistics = unit.statistics[e / kRun];
  return Element(Real(FROM_X(chunk.x, e)), Real(FROM_DY(chunk.dy, e)), chunk.weight[e], chunk.bias[e], statistics.x,
                 statistics.y, chunk.drift[e], place.at + e % kRun);
}

void store_chunk(Address tensor, Place place, uvec4 bits, const uint size) {
  const Address at = element_at(tensor, place.offsets[kData], size);
  if (place.counted == kWhole) {
    store_bytes(at, bits, VECTOR * size, 16);
  } else if (RAGGED == 1) {
    [[unroll]] for (int e = 0; e < VECTOR; ++e) {
      if (counts(place, e)) store_bytes(advance(at, e, size), uvec4(get_bits(bits, e, size), 0, 0), size, size);
    }
  }
}

#define Tile Chunk[LOADS]
#define States State[kRows]

Tile load_tile(Unit unit, Index tile, const bool is_first) {
  Tile chunks;
  [[unroll]] for (int load = 0; load < LOADS; ++load) chunks[load] = load_chunk(locate(unit, tile, load), is_first);
  return chunks;
}

States identities() {
  States states;
  [[unroll]] for (int row = 0; row < kRows; ++row) states[row] = identity();
  return states;
}
