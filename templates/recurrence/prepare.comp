// Before the first step: packs the weights, and sets the vectors and the states. A thread does one item of each.

#include "recurrence/layout.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
  Address weights, reverse_weights, first_hidden, first_cell, packed, vectors, states;
  uint batch, row_tiles, first_group;
} args;

void put_four(Address tile, uint chunk, vec4 values, const uint dtype) {
  store_chunk(advance(tile, chunk, 4 * BYTES_OF(dtype)), make_chunk(values, vec4(0), dtype), 4 * BYTES_OF(dtype));
}

void pack_weights(uint item) {
  const uint kColumns = COLUMN_TILES * BN;
  const uint direction = item / (kColumns * kChunks), within = item % (kColumns * kChunks);
  if (direction >= DIRECTIONS) return;
  // Neighbouring threads read neighbouring weights.
  const uint column = BACKWARD == 1 ? within % kColumns : within / kChunks, chunk = BACKWARD == 1 ? within / kColumns : within % kChunks;
  const uint unit = column / WIDTH, gate = column % WIDTH;
  const Address weights = direction == 0 ? args.weights : args.reverse_weights;
  vec4 values = vec4(0);
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    const uint k = 4 * chunk + i, row = BACKWARD == 1 ? k : gate * HIDDEN + unit, within_row = BACKWARD == 1 ? unit : k;
    if (unit < HIDDEN && row < GATES * HIDDEN && within_row < HIDDEN) {
      values[i] = load_element(advance(weights, row, HIDDEN * BYTES_OF(DTYPE)), within_row, DTYPE);
    }
  }
  put_four(weight_tile(args.packed, direction * COLUMN_TILES + column / BN), chunk_in_tile(BN, 4, column % BN, chunk), values, DTYPE);
}

// Both copies, as a sequence may first run at any step.
void start_vectors(uint item) {
  const uint chunk = item % kChunks, line = item / kChunks % BM, tile = item / (kChunks * BM), tiles = DIRECTIONS * args.row_tiles;
  if (tile >= tiles) return;
  const uint sequence = tile % args.row_tiles * BM + line, first = (tile / args.row_tiles * args.batch + sequence) * HIDDEN;
  vec4 values = vec4(0);
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    const bool exists = BACKWARD == 0 && HAS_FIRST_HIDDEN == 1 && sequence < args.batch && 4 * chunk + i < HIDDEN;
    if (exists) values[i] = load_element(args.first_hidden, first + 4 * chunk + i, DTYPE);
  }
  [[unroll]] for (uint copy = 0; copy < 2; ++copy) {
    put_four(vector_tile(args.vectors, tiles, copy, tile), chunk_in_tile(BM, TM, line, chunk), values, VECTOR_DTYPE);
  }
}

void main() {
  const uint item = (args.first_group + gl_WorkGroupID.x) * THREADS + gl_LocalInvocationID.x;
  pack_weights(item);
  start_vectors(item);
  if (item >= DIRECTIONS * args.batch * HIDDEN) return;
  Store8(args.states).at[item] = floatBitsToUint(vec2(HAS_FIRST_HIDDEN == 1 ? load_element(args.first_hidden, item, DTYPE) : 0,
                                                      HAS_FIRST_CELL == 1 ? load_element(args.first_cell, item, DTYPE) : 0));
}
