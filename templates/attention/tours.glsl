// Under a block mask, a workgroup streams only the blocks that its rows see. tours.comp lists them beforehand.
//
// Both sides are cut into cells: whole tiles that together fill up to a block of the mask. Each held cell has a tour. Its
// words are the number of its open stops, the number of all its stops, and then the stops, the open ones first. A stop is
// a streamed cell, with a member of the group if keys are held. It is open if none of its scores is hidden.

#if ROLE == FOR_DK_DV
const uint kHeldCell = HELD_KEYS, kStreamedCell = STREAMED_QUERIES, kStopsPerCell = GROUP;
const uvec2 kCellShape = uvec2(kStreamedCell, kHeldCell);  // queries and keys

uint held_cells() { return CEIL_DIV(args.kv_len, kHeldCell); }
uint most_stops() { return CEIL_DIV(args.q_len, kStreamedCell) * kStopsPerCell; }
#else
const uint kHeldCell = HELD_QUERIES, kStreamedCell = STREAMED_KEYS, kStopsPerCell = 1;
const uvec2 kCellShape = uvec2(kHeldCell, kStreamedCell);

uint held_cells() { return CEIL_DIV(args.q_len, kHeldCell); }
uint most_stops() { return CEIL_DIV(args.kv_len, kStreamedCell); }
#endif

// Whether every pair of cells lies within one block.
const bool kCellsFit = Q_BLOCK % kCellShape.x == 0 && KV_BLOCK % kCellShape.y == 0;

Address tour_at(uint number) { return advance(args.tours, number, 4 * (2 + most_stops())); }
