// A record is an element's key and its position in the row, as one unsigned number of WORDS words, lowest first. With one
// word the key lies above the position; otherwise the position has the first word to itself. No two records of a row
// are equal, so any sort of them is stable. In a workspace each word has a plane of its own, with rows `pitch` apart.
//
// A pass reads the input, or with FROM_RECORDS `earlier`. It writes the results, or with TO_RECORDS `records`.
// The stride sets are the input, the output and the indices. OWN_ARGUMENTS are those of the including shader.

#define STRIDE_SETS 3
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address unsorted, sorted, indices, earlier, records;
  OWN_ARGUMENTS;
#if NUMBERS > 0
  Index numbers[NUMBERS];
#endif
  Index rows, row_length, pitch;
  uint first_rank, kept, key_bits, position_bits, descending, first_group;
} END_ARGUMENTS;

#define Record uvec3
const Record kUsedBits = Record(~0u, WORDS > 1 ? ~0u : 0, WORDS > 2 ? ~0u : 0);  // no record follows it
#define IS_FLOAT (DTYPE == F32 || DTYPE == F16 || DTYPE == BF16 || DTYPE == F64)
#define FOLLOWS_NANS (IS_FLOAT && (KIND == MEDIAN || KIND == NANMEDIAN))

// The bits of elements and of keys are pairs of words, lowest first.
#if SIZE_UNSORTED == 8
const uvec2 kOnes = uvec2(~0u), kSign = uvec2(0, 0x80000000u), kInfinity = uvec2(0, 0x7ff00000u);
#else
const uvec2 kOnes = uvec2(~0u >> 32 - 8 * SIZE_UNSORTED, 0), kSign = uvec2(1u << 8 * SIZE_UNSORTED - 1, 0);
const uvec2 kInfinity = uvec2(DTYPE == F16 ? 0x7c00u : DTYPE == BF16 ? 0x7f80u : 0x7f800000u, 0);
#endif

bool is_less(uvec2 one, uvec2 other) {
#if HAS_INT64
  return packUint2x32(one) < packUint2x32(other);
#else
  return one.y == other.y ? one.x < other.x : one.y < other.y;
#endif
}

bool key_precedes(Record one, Record other) { return WORDS == 1 ? one.x < other.x : WORDS == 2 ? one.y < other.y : is_less(one.yz, other.yz); }

bool precedes(Record one, Record other) {
  if (WORDS < 3) return WORDS == 1 ? one.x < other.x : is_less(one.xy, other.xy);
  const bool by_low_words = is_less(one.xy, other.xy), by_high_word = one.z < other.z;
  return one.z == other.z ? by_low_words : by_high_word;
}

// Of a record from a later run than the other's. Unless they were gathered in no order, its position is then the later too.
bool overtakes(Record later, Record earlier) { return IS_GATHERED == 1 ? precedes(later, earlier) : key_precedes(later, earlier); }

uvec2 key_mask() {
  if (IS_BOUNDED == 0) return DTYPE == BOOL ? uvec2(1, 0) : kOnes;
  return WORDS == 3 ? uvec2(~0u, ~0u >> 64 - args.key_bits) : uvec2(~0u >> 32 - args.key_bits, 0);
}

uvec2 directed(uvec2 key) { return key ^ key_mask() & uvec2(0 - args.descending); }

uvec2 key_of(uvec2 bits) {
#if IS_BOUNDED
  return bits & key_mask();
#elif IS_FLOAT
  const uvec2 magnitude = bits & ~kSign, key = bits ^ (bits == magnitude ? kSign : kOnes);
  const bool is_nan = SIZE_UNSORTED == 8 ? is_less(kInfinity, magnitude) : kInfinity.x < magnitude.x;
  return IS_TOTAL == 1 ? key : is_nan ? kOnes : magnitude == uvec2(0) ? kSign : key;
#elif DTYPE == BOOL
  return uvec2(min(bits.x, 1u), 0);
#else
  return DTYPE == U8 ? bits : bits ^ kSign;
#endif
}

uvec2 bits_of(uvec2 key) {
#if IS_FLOAT
  return key ^ ((key & kSign) == kSign ? kSign : kOnes);
#else
  return IS_BOUNDED == 1 || DTYPE == BOOL || DTYPE == U8 ? key : key ^ kSign;
#endif
}

uvec2 key_in(Record record) { return directed(WORDS == 1 ? uvec2(record.x >> args.position_bits, 0) : record.yz); }
uint position_in(Record record) { return WORDS == 1 ? record.x & (1u << args.position_bits) - 1 : record.x; }
bool holds_nan(Record record) { return key_in(record) == kOnes; }

// Of a median, in a row that has so many elements which are not NaN.
uint middle_rank(uint numbers) {
  return KIND == MEDIAN && numbers < uint(args.row_length) ? numbers : (max(numbers, 1u) - 1) / 2;
}

Offsets offsets_of(Index index, Index position) {
  Offsets offsets = no_offsets();
  WALK_ROWS
  step_along(offsets, position, ALONG_ROW);
  return offsets;
}

uvec2 input_bits(Index row, Index position) {
  return load_bytes(element_at(args.unsorted, offsets_of(row, position)[0], SIZE_UNSORTED), SIZE_UNSORTED, SIZE_UNSORTED).xy;
}

Address word_at(Address planes, uint word, Index row, Index position) {
  return element_at(element_at(planes, args.rows * args.pitch, 4 * word), row * args.pitch + position, 4);
}

Record read_record(Index row, Index position) {
#if FROM_RECORDS
  Record record = Record(0);
  [[unroll]] for (uint word = 0; word < WORDS; ++word) record[word] = Load4(word_at(args.earlier, word, row, position)).at[0];
  return record;
#else
  const uvec2 key = directed(key_of(input_bits(row, position)));
  return WORDS == 1 ? Record(key.x << args.position_bits | uint(position), 0, 0) : Record(position, key.x, WORDS == 3 ? key.y : 0);
#endif
}

// A result's place counts from the first rank that is kept.
void write_record(Index row, uint place, Record record) {
#if TO_RECORDS
  [[unroll]] for (uint word = 0; word < WORDS; ++word) Store4(word_at(args.records, word, row, Index(place))).at[0] = record[word];
#else
  if (place >= args.kept) return;
  const uvec2 key = key_in(record);
  uvec2 bits = bits_of(key);
#if IS_FLOAT && !IS_TOTAL
  // The key has lost the sign of a zero, and the payload of a NaN.
  if (key == kSign || key == kOnes) bits = input_bits(row, Index(position_in(record)));
#endif
  const Offsets offsets = offsets_of(row, Index(place));
  store_bytes(element_at(args.sorted, offsets[1], SIZE_SORTED), uvec4(bits, 0, 0), SIZE_SORTED, SIZE_SORTED);
  store_bytes(element_at(args.indices, offsets[2], SIZE_INDICES), uvec4(position_in(record), 0, 0, 0), SIZE_INDICES, SIZE_INDICES);
#endif
}

// For a workgroup that takes one of a row's chunks. Neighbouring workgroups read neighbouring memory.
void find_chunk(Index chunks, out Index row, out Index chunk) {
  row = ACROSS == 1 ? OWN_GROUP % args.rows : OWN_GROUP / chunks;
  chunk = ACROSS == 1 ? OWN_GROUP / args.rows : OWN_GROUP % chunks;
}
