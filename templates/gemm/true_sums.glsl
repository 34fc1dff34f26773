// From sums of terms to the sums of the product.

#include "gemm/terms.glsl"

// Four neighbours in a row. Those that met an infinity, a NaN or an overflow come from the operands themselves.
vec4 true_sums(Tile tile, uint row, uint column, vec4 scaled) {
  const uvec4 columns = column + uvec4(0, 1, 2, 3);
  const uvec4 magnitudes = mix(uvec4(0), floatBitsToUint(scaled) & 0x7fffffffu, lessThan(columns, uvec4(args.n)));
  const bvec4 is_suspect = greaterThanEqual(magnitudes, uvec4(0x7f000000u));
  const vec4 unscaled = scaled * (1 / (kTermScale * kTermScale));
  if (!any(is_suspect) || !is_result(tile.slab, row, column)) return unscaled;
  const Operand a = operand_a(tile), b = operand_b(tile);
  vec4 plain = vec4(0);
  [[dont_unroll]] for (uint k = 0; k < tile.k_count; ++k) {
    const float left = load_element(locate(a, TRANS_A == 0, row - tile.row, k), 0, F32);
    [[unroll]] for (uint i = 0; i < STORE_WIDTH; ++i) {
      const Address right = locate(b, TRANS_B == 1, min(columns[i], args.n - 1) - tile.column, k);
      plain[i] = fma(left, load_element(right, 0, F32), plain[i]);
    }
  }
  return mix(unscaled, plain, is_suspect);
}
