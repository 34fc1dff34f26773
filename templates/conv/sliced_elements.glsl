// The operands of a sliced product as the tensors hold them, for the rare tile that special_sums.glsl goes over again.

#include "gemm/block.glsl"
#include "gemm/block_pair.glsl"

float element_if(bool exists, Address tensor, Index offset) { return load_element(exists ? element_at(tensor, offset, 4) : args.zeros, 0, F32); }

float source_element(Pixel pixel, ivec4 tap) {
  const ivec3 position = pixel.in_phase * kSpacing + phase.shift + tap.xyz * kTapSpacing;
  const bool exists = all(bvec3(pixel.exists, tap.w < args.depth, is_inside(position, SIZE_OF(source))));
  return element_if(exists, args.source, source_offset(pixel.image, tap.w, position));
}

// At `k + more`, which counts from the tile's first and lies in the same step as `k`.
float element_of_operand(const bool is_source, Tile tile, uint line, uint k, uint more) {
#if PASS == BACKWARD_WEIGHT
  const Pixel pixel = find_pixel(0, tile.k_begin + k + more);
  if (is_source) return source_element(pixel, find_tap(line, kKernel));
  return element_if(pixel.exists && line < args.width, args.partner, target_offset(pixel.image, int(line), pixel.in_target));
#else
  const ivec4 tap = find_tap(tile.k_begin + k, phase.taps) + ivec4(0, 0, 0, more);
  if (is_source) return source_element(find_pixel(tile.matrix, line), tap);
  const Index offset = weight_offset(0, int(line), tap.w, phase.first_tap + tap.xyz * kTapStep, CHANNELS_LAST == 1);
  return element_if(line < args.width && tap.w < args.depth, args.partner, offset);
#endif
}

float element_a(Tile tile, uint row, uint k) { return element_of_operand(SOURCE_IS_A == 1, tile, row, k, 0); }
float element_b(Tile tile, uint column, uint k) { return element_of_operand(SOURCE_IS_A == 0, tile, column, k, 0); }

#define Operand Tile
Tile operand_a(Tile tile) { return tile; }
Tile operand_b(Tile tile) { return tile; }

uvec4 fetch_chunk(const bool is_a, const Block block, Tile tile, uint chunk, uint first_k) {
  const uint line = (is_a ? tile.row : tile.column) + chunk_row(block, chunk), k = first_k + chunk_column(block, chunk);
  vec4 values = vec4(0);
  [[dont_unroll]] for (uint i = 0; i < 4; ++i) values = vec4(values.yzw, element_of_operand(is_a == (SOURCE_IS_A == 1), tile, line, k, i));
  return floatBitsToUint(values);
}

// K is whole steps, so none is partial.
void fetch_last_block(Tile a, Tile b, uint first_k, uint k_left) {
  [[unroll]] for (uint i = 0; i < kChunksA; ++i) chunks_a[i] = fetch_chunk(true, kBlockA, a, i, first_k);
  [[unroll]] for (uint i = 0; i < kChunksB; ++i) chunks_b[i] = fetch_chunk(false, kBlockB, b, i, first_k);
}
