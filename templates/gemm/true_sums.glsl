// From sums of terms to the sums of the product. The including kernel gives element_a and element_b.

#include "gemm/terms.glsl"

// Four neighbours in a row. Those that met an infinity, a NaN or an overflow come from the operands themselves.
vec4 true_sums(Tile tile, uint row, uint column, vec4 scaled) {
  const uvec4 columns = column + uvec4(0, 1, 2, 3);
  const uvec4 magnitudes = mix(uvec4(0), floatBitsToUint(scaled) & 0x7fffffffu, lessThan(columns, uvec4(args.n)));
  const bvec4 is_suspect = greaterThanEqual(magnitudes, uvec4(0x7f000000u));
  const vec4 unscaled = scaled * (1 / (kTermScale * kTermScale));
  if (!any(is_suspect) || !is_result(tile.slab, row, column)) return unscaled;
  vec4 plain = vec4(0);
  [[dont_unroll]] for (uint k = 0; k < tile.k_count; ++k) {
    const float left = element_a(tile, row, k);
    [[unroll]] for (uint i = 0; i < STORE_WIDTH; ++i) plain[i] = fma(left, element_b(tile, min(columns[i], args.n - 1), k), plain[i]);
  }
  return mix(unscaled, plain, is_suspect);
}
