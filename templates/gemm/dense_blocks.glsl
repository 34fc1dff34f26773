// What staged_loop.glsl fetches when A and B are dense.

#include "gemm/loader.glsl"
#include "gemm/block_pair.glsl"

// With no block left it reads one valid chunk over and over, which needs no branch.
void fetch_block(inout Operand a, inout Operand b, bool has_more) {
  [[unroll]] for (uint i = 0; i < kChunksA; ++i) chunks_a[i] = fetch_chunk(kBlockA, a, i, has_more);
  [[unroll]] for (uint i = 0; i < kChunksB; ++i) chunks_b[i] = fetch_chunk(kBlockB, b, i, has_more);
  a.origin = locate(a, kBlockA.k_contiguous, 0, has_more ? BK : 0);
  b.origin = locate(b, kBlockB.k_contiguous, 0, has_more ? BK : 0);
}

void fetch_last_block(Operand a, Operand b, uint first_k, uint k_left) {
  a.origin = locate(a, kBlockA.k_contiguous, 0, first_k);
  b.origin = locate(b, kBlockB.k_contiguous, 0, first_k);
  [[unroll]] for (uint i = 0; i < kChunksA; ++i) chunks_a[i] = fetch_last_chunk(kBlockA, a, i, k_left);
  [[unroll]] for (uint i = 0; i < kChunksB; ++i) chunks_b[i] = fetch_last_chunk(kBlockB, b, i, k_left);
}
