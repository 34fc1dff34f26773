// Pointwise operations that change the layout. Inputs that are contiguous along the height go through shared memory,
// so that both they and the outputs are accessed along memory.
//
//   workgroup   a tile of TILE_H x TILE_L elements
//   thread      ITEMS chunks down the tile's columns, then ITEMS along its rows

#include "pointwise/operands.glsl"

// PACK narrow elements of a column share a word, and one thread then takes their rows. An odd pitch keeps both
// directions spread over the banks.
shared uint staged[STAGED_WORDS][TILE_L][TILE_H / PACK + 1];

void stage(uvec4 chunk, uint column, uint row, const uint size, const uint word) {
  [[unroll]] for (uint e = 0; e < VECTOR / PACK; ++e) {
    const uvec2 bits = get_bits(chunk, e, PACK * size);
    [[unroll]] for (uint i = 0; i < CEIL_DIV(size, 4); ++i) staged[word + i][column][row / PACK + e] = bits[i];
  }
}

uvec4 unstage(uint column, uint packed_row, uint within, const uint size, const uint word) {
  uvec4 chunk = uvec4(0);
  [[unroll]] for (uint e = 0; e < VECTOR; ++e) {
    const uvec4 words = uvec4(staged[word][column + e][packed_row], staged[word + size / 8][column + e][packed_row], 0, 0);
    put_bits(chunk, e, get_bits(words, within, size), size);
  }
  return chunk;
}

// The column and row of an item: as it is fetched, and as it is computed.
ivec2 fetched_at(uint item) {
  const uint first = (item * THREADS + gl_LocalInvocationID.x) * VECTOR;
  return ivec2(first / TILE_H, first % TILE_H);
}
ivec2 computed_at(uint item) {
  const uint first = (item / PACK * THREADS + gl_LocalInvocationID.x) * VECTOR;
  return ivec2(first % TILE_L, first / TILE_L * PACK + item % PACK);
}

void main() {
  Index index = Index(args.first_group + gl_WorkGroupID.x);
  const Index left = TILE_L * peel(index, args.across, args.across_reciprocal);
  Offsets corner = row_offsets(index, TILE_H);
  step_along(corner, left, ALONG_LENGTH);
#if RANK > 2
  index = peel(index, args.down, args.down_reciprocal);
#endif
  const int columns = int(min(args.run_length - left, TILE_L)), rows = int(min(args.height - index * TILE_H, TILE_H));

  Inputs inputs[ITEMS], others[ITEMS];
  Offsets offsets[ITEMS];
  int valid[ITEMS];
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    Offsets source = corner;
    step_along(source, min(fetched_at(item).x, columns - 1), ALONG_LENGTH);
    step_along(source, min(fetched_at(item).y, (rows - 1) / VECTOR * VECTOR), ALONG_HEIGHT);
#define FETCH(i, from, size, alignment, reach, word) \
  if (reach == TRANSPOSED) inputs[item][i] = load_bytes(input_at(i, source, size), VECTOR * size, alignment);
    EACH_INPUT(FETCH)

    const int column = min(computed_at(item).x, (columns - 1) / VECTOR * VECTOR);
    offsets[item] = corner;
    step_along(offsets[item], column, ALONG_LENGTH);
    step_along(offsets[item], min(computed_at(item).y, rows - 1), ALONG_HEIGHT);
    valid[item] = WHOLE == 1 ? VECTOR : min(columns - column, VECTOR);
    others[item] = load_inputs(offsets[item], valid[item], true);
  }
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
#define STAGE(i, from, size, alignment, reach, word) \
  if (reach == TRANSPOSED) stage(inputs[item][i], fetched_at(item).x, fetched_at(item).y, size, word);
    EACH_INPUT(STAGE)
  }
  barrier();
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
#define UNSTAGE(i, from, size, alignment, reach, word) \
  if (reach == TRANSPOSED) others[item][i] = unstage(computed_at(item).x, uint(computed_at(item).y) / PACK, item % PACK, size, word);
    EACH_INPUT(UNSTAGE)
    const Outputs results = compute(others[item]);
    if (all(lessThan(computed_at(item), ivec2(columns, rows)))) store_outputs(offsets[item], results, valid[item]);
  }
}
