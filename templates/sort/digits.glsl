// What the passes of the radix sort share. A row is cut into tiles, and `chunk_tiles` of them make a chunk. There are DIGITS
// words for each chunk in `counts`, for each row in `totals`, and with IS_CHUNKED for each tile in `tile_counts`.

#define OWN_ARGUMENTS Address counts, totals, tile_counts; Index tiles, chunks, chunk_tiles; uint digit_number
#include "sort/records.glsl"

uint digit_word() { return WORDS == 3 ? 1 + args.digit_number / 4 : WORDS - 1; }
uint digit_in_word(uint word) { return word >> (WORDS == 1 ? args.position_bits : 0) + args.digit_number % 4 * 8 & DIGITS - 1; }
uint digit_of(Record record) { return digit_in_word(WORDS == 1 ? record.x : digit_word() == 1 ? record.y : record.z); }

Address counts_at(Index row, Index chunk) { return element_at(args.counts, row * args.chunks + chunk, 4 * DIGITS); }
Address totals_at(Index row) { return element_at(args.totals, row, 4 * DIGITS); }
Address tile_counts_at(Index row, Index tile) { return element_at(args.tile_counts, row * args.tiles + tile, 4 * DIGITS); }
