// What the passes of the radix sort share. `counts` has DIGITS words for each chunk of a row, and `totals` for each batch of chunks.

#define OWN_ARGUMENTS Address counts, totals; Index chunks, chunk_length; uint digit_number
#include "sort/records.glsl"

uint digit_word() { return WORDS == 3 ? 1 + args.digit_number / 4 : WORDS - 1; }
uint digit_in_word(uint word) { return word >> (WORDS == 1 ? args.position_bits : 0) + args.digit_number % 4 * 8 & DIGITS - 1; }
uint digit_of(Record record) { return digit_in_word(WORDS == 1 ? record.x : digit_word() == 1 ? record.y : record.z); }

Index batches() { return CEIL_DIV(args.chunks, BATCH); }
Address counts_at(Index row, Index chunk) { return element_at(args.counts, row * args.chunks + chunk, 4 * DIGITS); }
Address totals_at(Index row, Index batch) { return element_at(args.totals, row * batches() + batch, 4 * DIGITS); }
