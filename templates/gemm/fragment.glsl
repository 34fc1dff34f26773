// The FM x FN x FK fragments of a subgroup's multiply, and their place in a block that shared memory holds as
// 16-byte chunks, laid out as it is in global memory.

#define FragmentA coopmat<Half, gl_ScopeSubgroup, FM, FK, gl_MatrixUseA>
#define FragmentB coopmat<Half, gl_ScopeSubgroup, FK, FN, gl_MatrixUseB>
#define FragmentC coopmat<float, gl_ScopeSubgroup, FM, FN, gl_MatrixUseAccumulator>

#define STORED_AS(transposed) \
  (transposed == 1 ? gl_CooperativeMatrixLayoutColumnMajor : gl_CooperativeMatrixLayoutRowMajor)

uint fragment_offset(const bool k_contiguous, const uint pitch, uint line, uint k) {
  return k_contiguous ? line * pitch + k / 8 : k * pitch + line / 8;
}
