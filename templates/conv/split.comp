// An implicit f32 product on the matrix units.

#include "conv/implicit.glsl"

// Single elements, for gemm/true_sums.glsl.
float gather_element(const bool is_gathered, Address first, uint index, uint k) {
  const Site line = line_site(is_gathered, int(index)), step = k_site(is_gathered, int(k), 0);
  const bool exists = is_gathered && HAS_PADDING == 1 ? is_inside(line.position + step.position, SIZE_OF(source)) : true;
  return load_element(exists ? element_at(first, line.offset + step.offset, BYTES) : args.zeros, 0, F32);
}

float element_a(Tile tile, uint row, uint k) { return gather_element(IMAGE_IS_A == 1, args.a, row, tile.k_begin + k); }
float element_b(Tile tile, uint column, uint k) { return gather_element(IMAGE_IS_A == 0, args.b, column, tile.k_begin + k); }

#include "gemm/staged_terms.glsl"
