// The memory in which term_products.glsl emulates a multiply.

#if !HAS_BFLOAT16_MATRIX
shared uvec4 emulated_terms[SUBGROUPS_M * SUBGROUPS_N * (FM + FN) * FK / 8];
shared float emulated_sums[SUBGROUPS_M * SUBGROUPS_N * FM * FN];
#endif
