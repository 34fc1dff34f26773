// The memory in which term_products.glsl emulates a multiply.

#if DTYPE == F32 && !HAS_BFLOAT16_MATRIX
shared uvec4 emulated_terms[SUBGROUPS * (FM + FN) * FK / 8];
shared float emulated_sums[SUBGROUPS * FM * FN];
#endif
