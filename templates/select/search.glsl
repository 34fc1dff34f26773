// The search for the record of a rank, from its highest digit down. Where keys are equal it goes on through the
// positions, so that any row comes down to few candidates. Those are the records that share the digits found so far,
// and for the top of a row also all that precede them.

struct Search {
  Record prefix;  // the digits that are known
  uint open;      // the bits below them
  uint rank;
  uint before;    // the records that precede all with the prefix
  uint found;     // the candidates
};

Search first_search(uint size) {
  return Search(Record(0), args.key_bits + (WORDS == 1 ? args.position_bits : 32), args.first_rank + args.kept - 1, 0, size);
}

// In a workspace it takes eight words. The last counts the candidates that have been gathered.
Search load_search(Address searches, Index row) {
  const uvec4 low = Load16(element_at(searches, row, 32)).at[0], high = Load16(element_at(searches, row, 32)).at[1];
  return Search(low.xyz, low.w, high.x, high.y, high.z);
}

void store_search(Address searches, Index row, Search search) {
  Store16(element_at(searches, row, 32)).at[0] = uvec4(search.prefix, search.open);
  Store16(element_at(searches, row, 32)).at[1] = uvec4(search.rank, search.before, search.found, 0);
}

// Among the sorted candidates.
uint first_wanted(Search search) { return KIND == TOP ? 0 : search.rank - search.before; }

Record known_part(Search search, Record record) {
  const ivec3 open = int(search.open) - ivec3(0, 32, 64);
  return record & mix(Record(~0u) << clamp(open, 0, 31), Record(0), greaterThanEqual(open, ivec3(32)));
}

bool has_prefix(Search search, Record record) { return known_part(search, record) == (search.prefix & kUsedBits); }

bool is_candidate(Search search, Record record) {
  return KIND == TOP ? !precedes(search.prefix, known_part(search, record)) : has_prefix(search, record);
}
