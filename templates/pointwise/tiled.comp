// Pointwise operations that change the layout. Inputs that are contiguous along the height go through shared memory,
// so that both they and the outputs are accessed along memory.
//
//   workgroup   a tile of TILE_H x TILE_L elements
//   thread      ITEMS chunks down the tile's columns, then ITEMS along its rows

#include "pointwise/operands.glsl"

// A word for each element, and an odd pitch, keep both directions spread over the banks.
shared uint staged[STAGED_WORDS][TILE_L][TILE_H + 1];

void stage(uvec4 chunk, int column, int row, const uint size, const uint word) {
  [[unroll]] for (int e = 0; e < VECTOR; ++e) {
    const uvec2 bits = get_bits(chunk, e, size);
    [[unroll]] for (uint i = 0; i < CEIL_DIV(size, 4); ++i) staged[word + i][column][row + e] = bits[i];
  }
}

uvec4 unstage(int column, int row, const uint size, const uint word) {
  uvec4 chunk = uvec4(0);
  [[unroll]] for (int e = 0; e < VECTOR; ++e) {
    put_bits(chunk, e, uvec2(staged[word][column + e][row], staged[word + size / 8][column + e][row]), size);
  }
  return chunk;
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
    const int first = (item * THREADS + int(gl_LocalInvocationID.x)) * VECTOR;
    Offsets source = corner;
    step_along(source, min(first / TILE_H, columns - 1), ALONG_LENGTH);
    step_along(source, min(first % TILE_H, (rows - 1) / VECTOR * VECTOR), ALONG_HEIGHT);
#define FETCH(i, from, size, alignment, reach, word) \
  if (reach == kTransposed) inputs[item][i] = load_bytes(input_at(i, source, size), VECTOR * size, alignment);
    EACH_INPUT(FETCH)

    const int column = min(first % TILE_L, (columns - 1) / VECTOR * VECTOR);
    offsets[item] = corner;
    step_along(offsets[item], column, ALONG_LENGTH);
    step_along(offsets[item], min(first / TILE_L, rows - 1), ALONG_HEIGHT);
    valid[item] = WHOLE == 1 ? VECTOR : min(columns - column, VECTOR);
    others[item] = load_inputs(offsets[item], valid[item], true);
  }
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    const int first = (item * THREADS + int(gl_LocalInvocationID.x)) * VECTOR;
#define STAGE(i, from, size, alignment, reach, word) \
  if (reach == kTransposed) stage(inputs[item][i], first / TILE_H, first % TILE_H, size, word);
    EACH_INPUT(STAGE)
  }
  barrier();
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    const int first = (item * THREADS + int(gl_LocalInvocationID.x)) * VECTOR;
#define UNSTAGE(i, from, size, alignment, reach, word) \
  if (reach == kTransposed) others[item][i] = unstage(first % TILE_L, first / TILE_L, size, word);
    EACH_INPUT(UNSTAGE)
    const Outputs results = compute(others[item]);
    if (first % TILE_L < columns && first / TILE_L < rows) store_outputs(offsets[item], results, valid[item]);
  }
}
