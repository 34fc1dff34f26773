// The K loop of the kernels that stage blocks of A and B in shared memory. The next blocks travel from global memory
// to registers while the current ones are multiplied. The including kernel defines:
//   stage_a, stage_b(stage, chunk, bits)     write a chunk to shared memory
//   load_fragments(slot, stage, substep)     read one of a block's SUBSTEPS into register slot 0 or 1
//   multiply(slot)

const uint kChunksA = CHUNKS_PER_THREAD(BM), kChunksB = CHUNKS_PER_THREAD(BN);
uvec4 chunks_a[kChunksA], chunks_b[kChunksB];

void fetch(inout Operand a, inout Operand b, bool is_interior, int k_left) {
  if (is_interior && k_left >= BK) {
    [[unroll]] for (uint i = 0; i < kChunksA; ++i) chunks_a[i] = fetch_interior(kBlockA, a, i);
    [[unroll]] for (uint i = 0; i < kChunksB; ++i) chunks_b[i] = fetch_interior(kBlockB, b, i);
  } else {
    [[unroll]] for (uint i = 0; i < kChunksA; ++i) chunks_a[i] = fetch_edge(kBlockA, a, i, k_left);
    [[unroll]] for (uint i = 0; i < kChunksB; ++i) chunks_b[i] = fetch_edge(kBlockB, b, i, k_left);
  }
  a.origin = locate(a, kBlockA.k_contiguous, 0, BK);
  b.origin = locate(b, kBlockB.k_contiguous, 0, BK);
}

void stage_chunks(uint stage) {
  [[unroll]] for (uint i = 0; i < kChunksA; ++i) if (has_chunk(kBlockA, i)) stage_a(stage, i, chunks_a[i]);
  [[unroll]] for (uint i = 0; i < kChunksB; ++i) if (has_chunk(kBlockB, i)) stage_b(stage, i, chunks_b[i]);
  barrier();
}

void switch_stage(inout uint stage) {
#if STAGES == 1
  barrier();
#else
  stage ^= 1;
#endif
  stage_chunks(stage);
}

void accumulate(Tile tile) {
  Operand a = for_this_thread(kBlockA, operand_a(tile)), b = for_this_thread(kBlockB, operand_b(tile));
  const bool is_interior = a.lines >= BM && b.lines >= BN;
  uint stage = 0;
  fetch(a, b, is_interior, int(tile.k_count));
  stage_chunks(stage);
#if PIPELINE
  load_fragments(0, stage, 0);
#endif
  [[dont_unroll]] for (int k_left = int(tile.k_count) - BK; k_left > -BK; k_left -= BK) {
    if (k_left > 0) fetch(a, b, is_interior, k_left);
#if PIPELINE
    // Fragments run one substep ahead, so the last multiply of a block hides the barrier and the next block's reads.
    [[unroll]] for (uint substep = 0; substep < SUBSTEPS; ++substep) {
      if (substep == SUBSTEPS - 1) switch_stage(stage);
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
    switch_stage(stage);
#endif
  }
}
