// The K loop of the kernels that stage blocks of A and B in shared memory. The next blocks travel from global memory
// to registers while the current ones are multiplied. The including kernel defines:
//   operand_a, operand_b, fetch_block, fetch_last_block   as in dense_blocks.glsl
//   stage_a, stage_b(stage, chunk, bits)     write a chunk to shared memory
//   load_fragments(slot, stage, substep)     read one of a block's SUBSTEPS into register slot 0 or 1
//   multiply(slot)
//
// A compiler moves loads down toward their first use, but not around a loop. So FETCH_AT is tuned: the loads start
// at TURN_START, or at the end of the turn before, AFTER_BARRIER or BEFORE_BARRIER.
// No branch may follow the multiplies in a turn: they would be moved past it, and all their operands spilled.

void stage_block(uint stage, inout Operand a, inout Operand b, bool has_more) {
  [[unroll]] for (uint i = 0; i < kChunksA; ++i) if (has_chunk(kBlockA, i)) stage_a(stage, i, chunks_a[i]);
  [[unroll]] for (uint i = 0; i < kChunksB; ++i) if (has_chunk(kBlockB, i)) stage_b(stage, i, chunks_b[i]);
#if FETCH_AT == BEFORE_BARRIER
  fetch_block(a, b, has_more);
#endif
  barrier();
#if FETCH_AT == AFTER_BARRIER
  fetch_block(a, b, has_more);
#endif
}

void next_block(inout uint stage, inout Operand a, inout Operand b, bool has_more) {
#if STAGES == 1
  barrier();
#else
  stage ^= 1;
#endif
  stage_block(stage, a, b, has_more);
}

void accumulate(Tile tile) {
  if (tile.k_count == 0) return;
  Operand a = operand_a(tile), b = operand_b(tile);
  // The last block, which alone may be partial, goes first. The loop then has no bounds to check.
  const uint whole_blocks = (tile.k_count - 1) / BK;
  uint stage = 0;
  fetch_last_block(a, b, whole_blocks * BK, tile.k_count - whole_blocks * BK);
  stage_block(stage, a, b, whole_blocks > 0);
#if PIPELINE
  load_fragments(0, stage, 0);
#endif
  [[dont_unroll]] for (int left = int(whole_blocks); left >= 0; --left) {
#if FETCH_AT == TURN_START
    if (left > 0) fetch_block(a, b, true);
#endif
#if PIPELINE
    // Fragments run one substep ahead, so a block's last multiply hides the barrier and the next block's reads.
    [[unroll]] for (uint substep = 0; substep < SUBSTEPS; ++substep) {
      if (substep == SUBSTEPS - 1) next_block(stage, a, b, left > 1);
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
    next_block(stage, a, b, left > 1);
#endif
  }
}
