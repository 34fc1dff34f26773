// Steps of a recurrence: the product with the recurrent weights, and then the cells.
//
//   workgroup   BM sequences by BN columns, of one direction; see layout.glsl
//   slice       the threads that have all of those, over a part of the depth. SLICES add up in shared memory.
//   thread      the cells of ITEMS pairs of a sequence and a unit
//
// A step needs every column of the one before, so a launch takes one step. A RESIDENT workgroup has all the columns, and
// takes `span` steps, with its vectors in shared memory. The backward pass has one step more, which only multiplies.

#include "recurrence/layout.glsl"
#if IN_FRAGMENTS
#include "common/matrix_types.glsl"
#endif

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
  Address source, bias, reverse_bias, starts, target, saved, extra, last_hidden, last_cell, packed, vectors, states;
  uint steps, batch, rows, row_tiles, span, turn, first_group;
} args;

shared uvec4 partials[AT_ONCE * BM * PITCH];
#if RESIDENT
shared vec4 resident_vectors[BM * kChunks];
#endif

#ifndef INTERFACE_ONLY
#define THREAD gl_LocalInvocationID.x
#define FOR_EACH_ITEM(i) [[unroll]] for (uint i = 0; i < ITEMS; ++i)

#include "recurrence/cell.glsl"
#if IN_FRAGMENTS
#include "recurrence/matrix_product.glsl"
#else
#include "recurrence/plain_product.glsl"
#endif

const uint kUnits = BN / WIDTH;

uint direction, row_tile, first_sequence, first_unit;
vec2 states[ITEMS];
vec4 sums[ITEMS];

uint line_of(const uint i) { return (THREAD + i * THREADS) / kUnits; }
uint place_of(const uint i) { return (THREAD + i * THREADS) % kUnits; }
uint sequence_of(const uint i) { return first_sequence + line_of(i); }
uint unit_of(const uint i) { return first_unit + place_of(i); }
uint state_index(const uint i) { return (direction * args.batch + sequence_of(i)) * HIDDEN + unit_of(i); }

// Whether an item exists, and belongs to one of the first sequences.
bool is_among(const uint i, uint sequences) { return line_of(i) < BM && unit_of(i) < HIDDEN && sequence_of(i) < min(sequences, args.batch); }

Address own_vectors(uint copy) { return vector_tile(args.vectors, DIRECTIONS * args.row_tiles, copy, row_tile); }

// In a fixed order, as many at a time as shared memory holds.
void add_slices() {
  [[unroll]] for (uint first = 0; first < SLICES; first += AT_ONCE) {
    if (first > 0) barrier();
    if (own_slice() - first < AT_ONCE) lay_products((own_slice() - first) * BM * PITCH);
    barrier();
    FOR_EACH_ITEM(i) {
      if (line_of(i) >= BM) continue;
      const uint at = line_of(i) * PITCH + place_of(i) * WIDTH / 4;
      for (uint slice = 0; slice < AT_ONCE; ++slice) {
        if (WIDTH == 4) sums[i] += uintBitsToFloat(partials[at + slice * BM * PITCH]);
        if (WIDTH == 1) sums[i].x += uintBitsToFloat(partials[at + slice * BM * PITCH][place_of(i) % 4]);
      }
    }
  }
}

void pass_on(const uint i, uint position, vec4 values) {
  [[unroll]] for (uint gate = 0; gate < (BACKWARD == 1 ? GATES : 1); ++gate) {
    const uint k = gate * HIDDEN + unit_of(i), chunk = chunk_in_tile(BM, TM, line_of(i), k / 4);
#if RESIDENT
    resident_vectors[chunk][k % 4] = values[gate];
#else
    put_element(own_vectors((position + 1) % 2), 4 * chunk + k % 4, values[gate], VECTOR_DTYPE);
#endif
  }
}

// A sequence that does not run keeps its state.
void take_step(Address weights, uint position) {
  const uvec2 rows = rows_at(direction, position);
  const uint multiplied = BACKWARD == 1 ? rows_at(direction, position - 1).y : rows.y;
  // With registers to spare, these loads pass while the product runs.
  const bool kReadsEarly = ITEMS <= 2;
  Given given[ITEMS];
  FOR_EACH_ITEM(i) {
    sums[i] = vec4(0);
    if (kReadsEarly && is_among(i, rows.y)) given[i] = read_given(direction, rows.x + sequence_of(i), unit_of(i));
  }
  if (first_sequence < multiplied) {
    multiply(weights, own_vectors(position % 2));
    add_slices();
  }
  FOR_EACH_ITEM(i) {
    if (BACKWARD == 1 && sequence_of(i) < multiplied) states[i].x += sums[i].x;
    if (!is_among(i, rows.y)) continue;
    const uint row = rows.x + sequence_of(i);
    if (!kReadsEarly) given[i] = read_given(direction, row, unit_of(i));
    pass_on(i, position, run_cell(direction, row, unit_of(i), given[i], sums[i], states[i]));
  }
}

void main() {
  const uint group = args.first_group + gl_WorkGroupID.x, column_tile = group % COLUMN_TILES;
  row_tile = group / COLUMN_TILES;
  direction = uint(DIRECTIONS == 2 && row_tile >= args.row_tiles);
  first_sequence = (row_tile - direction * args.row_tiles) * BM;
  first_unit = column_tile * kUnits;
  const Address weights = weight_tile(args.packed, direction * COLUMN_TILES + column_tile);
  const uint begin = args.turn * args.span, end = min(begin + args.span, args.steps + BACKWARD);
  FOR_EACH_ITEM(i) states[i] = is_among(i, args.batch) ? uintBitsToFloat(Load8(args.states).at[state_index(i)]) : vec2(0);

#if RESIDENT
  hold_weights(weights);
  for (uint chunk = THREAD; chunk < BM * kChunks; chunk += THREADS) resident_vectors[chunk] = uintBitsToFloat(Load16(own_vectors(0)).at[chunk]);
  barrier();
  [[dont_unroll]] for (uint position = begin; position < end; ++position) {
    take_step(weights, position);
    barrier();
  }
  for (uint chunk = THREAD; chunk < BM * kChunks; chunk += THREADS) Store16(own_vectors(0)).at[chunk] = floatBitsToUint(resident_vectors[chunk]);
#else
  take_step(weights, begin);
#endif

  FOR_EACH_ITEM(i) {
    if (!is_among(i, args.batch)) continue;
    Store8(args.states).at[state_index(i)] = floatBitsToUint(states[i]);
    if (end == args.steps + BACKWARD) put_last_state(state_index(i), states[i]);
  }
}
#endif
