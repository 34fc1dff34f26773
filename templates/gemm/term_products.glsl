// The products of fragments of bf16 terms: those that reach the bits that TERMS hold, the smallest first.
// An f16 or a bf16 is its own one term.

// Matrix units truncate. So at full precision each step of K is summed apart, and added in ordinary arithmetic.
#if TERMS == 3
#define START_PART(sum) FragmentC(0)
#define FINISH_PART(sum, part) sum += part
#else
#define START_PART(sum) sum
#define FINISH_PART(sum, part) sum = part
#endif

// A digit for each product, the smallest on the right. Fewer terms leave out the first products.
#define TERM_OF_A(product) (0x010210u >> 4 * product & 3u)
#define TERM_OF_B(product) (0x001012u >> 4 * product & 3u)
const uint kFirstProduct = 6 - TERMS * (TERMS + 1) / 2;

#if DTYPE != F32 || HAS_BFLOAT16_MATRIX
#define FOR_EACH_PRODUCT(product) [[unroll]] for (uint product = kFirstProduct; product < 6; ++product)
#define multiply_add coopMatMulAdd
#else
#define FOR_EACH_PRODUCT(product) [[dont_unroll]] for (uint product = kFirstProduct; product < 6; ++product)

// For tests on a CPU driver: f16 fragments carry the bits, and the threads, which are in lockstep, multiply.
FragmentC multiply_add(FragmentA a, FragmentB b, FragmentC c) {
  const uint at_a = gl_SubgroupID * (FM + FN) * FK / 8, at_b = at_a + FM * FK / 8, at_c = gl_SubgroupID * FM * FN;
  coopMatStore(a, emulated_terms, at_a, FK / 8, gl_CooperativeMatrixLayoutRowMajor);
  coopMatStore(b, emulated_terms, at_b, FN / 8, gl_CooperativeMatrixLayoutRowMajor);
  subgroupMemoryBarrierShared();
  [[dont_unroll]] for (uint element = gl_SubgroupInvocationID; element < FM * FN; element += SUBGROUP) {
    float sum = 0;
    [[dont_unroll]] for (uint k = 0; k < FK; ++k) {
      const uint in_a = element / FN * FK + k, in_b = k * FN + element % FN;
      sum += chunk_element(emulated_terms[at_a + in_a / 8], in_a % 8, BF16) *
             chunk_element(emulated_terms[at_b + in_b / 8], in_b % 8, BF16);
    }
    emulated_sums[at_c + element] = sum;
  }
  subgroupMemoryBarrierShared();
  FragmentC product;
  coopMatLoad(product, emulated_sums, at_c, FN, gl_CooperativeMatrixLayoutRowMajor);
  return c + product;
}
#endif
