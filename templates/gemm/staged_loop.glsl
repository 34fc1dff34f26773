// The K loop of the kernels that stage blocks of A and B in shared memory. The next PREFETCH blocks travel from global
// memory to registers while the current one is multiplied. The including kernel defines:
//   stage_a, stage_b(stage, chunk, bits)     write a chunk to shared memory
//   load_fragments(slot, stage, substep)     read one of a block's SUBSTEPS into register slot 0 or 1
//   multiply(slot)

const uint kChunksA = CHUNKS_PER_THREAD(BM), kChunksB = CHUNKS_PER_THREAD(BN);
uvec4 chunks_a[PREFETCH][kChunksA], chunks_b[PREFETCH][kChunksB];

void fetch_block(const uint set, inout Operand a, inout Operand b) {
  [[unroll]] for (uint i = 0; i < kChunksA; ++i) chunks_a[set][i] = fetch_chunk(kBlockA, a, i);
  [[unroll]] for (uint i = 0; i < kChunksB; ++i) chunks_b[set][i] = fetch_chunk(kBlockB, b, i);
  a.origin = locate(a, kBlockA.k_contiguous, 0, BK);
  b.origin = locate(b, kBlockB.k_contiguous, 0, BK);
}

void fetch_last_block(const uint set, Operand a, Operand b, uint first_k, uint k_left) {
  a.origin = locate(a, kBlockA.k_contiguous, 0, first_k);
  b.origin = locate(b, kBlockB.k_contiguous, 0, first_k);
  [[unroll]] for (uint i = 0; i < kChunksA; ++i) chunks_a[set][i] = fetch_last_chunk(kBlockA, a, i, k_left);
  [[unroll]] for (uint i = 0; i < kChunksB; ++i) chunks_b[set][i] = fetch_last_chunk(kBlockB, b, i, k_left);
}

void stage_block(const uint set, uint stage) {
  [[unroll]] for (uint i = 0; i < kChunksA; ++i) if (has_chunk(kBlockA, i)) stage_a(stage, i, chunks_a[set][i]);
  [[unroll]] for (uint i = 0; i < kChunksB; ++i) if (has_chunk(kBlockB, i)) stage_b(stage, i, chunks_b[set][i]);
}

// Moves a register set to shared memory, and starts to fill it again. A turn of the loop ends with this, because a
// compiler moves loads down to their first use, but not around a loop.
void next_block(const uint set, inout uint stage, inout Operand a, inout Operand b, bool has_more) {
#if STAGES == 1
  barrier();
#else
  stage ^= 1;
#endif
  stage_block(set, stage);
#if X_LATE == 2
  if (has_more) fetch_block(set, a, b);
#endif
  barrier();
#if X_LATE == 1
  if (has_more) fetch_block(set, a, b);
#endif
}

void accumulate(Tile tile) {
  if (tile.k_count == 0) return;
  Operand a = operand_a(tile), b = operand_b(tile);
  // The last block, which alone may be partial, goes first. The loop then has no bounds to check.
  int left = int(tile.k_count - 1) / BK;
  uint stage = 0;
  fetch_last_block(PREFETCH - 1, a, b, left * BK, tile.k_count - left * BK);
  [[unroll]] for (int set = 0; set < PREFETCH; ++set) {
    if (set == PREFETCH - 1) stage_block(set, stage);
    if (set < left && (X_LATE != 0 || set < PREFETCH - 1)) fetch_block(set, a, b);
  }
  barrier();
#if PIPELINE
  load_fragments(0, stage, 0);
#endif
  [[dont_unroll]] do {
    [[unroll]] for (uint set = 0; set < PREFETCH; ++set, --left) {
      if (set > 0 && left < 0) continue;
#if X_LATE == 0
      if (left >= PREFETCH) fetch_block((set + PREFETCH - 1) % PREFETCH, a, b);
#endif
#if PIPELINE
      // Fragments run one substep ahead, so a block's last multiply hides the barrier and the next block's reads.
      [[unroll]] for (uint substep = 0; substep < SUBSTEPS; ++substep) {
        if (substep == SUBSTEPS - 1) next_block(set, stage, a, b, left > PREFETCH);
        load_fragments((substep + 1) % 2, stage, (substep + 1) % SUBSTEPS);
        multiply(substep % 2);
      }
#else
      [[dont_unroll]] for (uint first = 0; first < SUBSTEPS; first += UNROLLED) {
        [[unroll]] for (uint i = 0; i < UNROLLED; ++i) {
          load_fragments(0, stage, first + i);
          multiply(0);
        }
      }
      next_block(set, stage, a, b, left > PREFETCH);
#endif
    }
  } while (left >= 0);
}
