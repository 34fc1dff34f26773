// The table that block_kinds.comp makes of a block mask. For each block of queries it has a row of words: the first
// block of keys that is not hidden, the end of the last, and then the kind of each.

const uint kHiddenBlock = 0, kPartialBlock = 1, kFullBlock = 2;

uint key_blocks() { return CEIL_DIV(args.kv_len, KV_BLOCK); }
Address kinds_at(uint row) { return advance(args.block_kinds, row, 4 * (2 + key_blocks())); }

// Which of the block masks serves a head, among so many heads.
uint mask_of(uint batch, uint head, uint heads) {
  return (BLOCKS_BY_BATCH == 1 ? batch : 0) * (BLOCKS_BY_HEAD == 1 ? heads : 1) + (BLOCKS_BY_HEAD == 1 ? head : 0);
}

Load4 kinds_of(uint batch, uint head, uint query) {
  return Load4(kinds_at(mask_of(batch, head, args.heads) * CEIL_DIV(args.q_len, Q_BLOCK) + query / Q_BLOCK));
}

uint block_kind(uint batch, uint head, uint query, uint key) { return kinds_of(batch, head, query).at[2 + key / KV_BLOCK]; }
