// The blocks of A and B that are on their way to shared memory.

const Block kBlockA = MAKE_BLOCK(TRANS_A == 0, BM, VECTOR_A, ALIGN_A, DTYPE);
const Block kBlockB = MAKE_BLOCK(TRANS_B == 1, BN, VECTOR_B, ALIGN_B, DTYPE_B);
const uint kChunksA = CEIL_DIV(BM * BK / VECTOR_A, THREADS), kChunksB = CEIL_DIV(BN * BK / VECTOR_B, THREADS);
uvec4 chunks_a[kChunksA], chunks_b[kChunksB];
