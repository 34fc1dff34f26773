// A formula of m rows and n columns, for each of a batch. An input follows the rows or the columns, never both.
//
// The generator lists inputs as X(index, slot among its kind, from_ macro, bytes of an element), and outputs as
// X(index, put_ macro, bytes). Each operand has STEPS strides: along its rows or columns, and then the batch's axes.

#define STRIDE_SETS 1
#include "common/prelude.glsl"
#include "common/arguments.glsl"
#include "common/element.glsl"
#include "common/strides.glsl"
#include "math/all.glsl"

#define STEPS (1 + BATCH_RANK)

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  Address inputs[INPUTS], outputs[OUTPUTS];
#if SPLIT > 1
  Address partials;
#endif
  Index steps[(INPUTS + OUTPUTS) * STEPS], batch_sizes[STEPS];
  Index batch, m, rank_step, index_rank_step;
  int n, run;
  uint first_group;
} END_ARGUMENTS;

#define Position Index[STEPS]

Position position_of(Index item) {
  Position position;
  position[0] = 0;
  [[unroll]] for (uint axis = 1; axis < STEPS; ++axis) {
    position[axis] = item % args.batch_sizes[axis - 1];
    item /= args.batch_sizes[axis - 1];
  }
  return position;
}

Index offset_of(const uint operand, Position position, Index along) {
  Index offset = along * args.steps[operand * STEPS];
  [[unroll]] for (uint axis = 1; axis < STEPS; ++axis) offset += position[axis] * args.steps[operand * STEPS + axis];
  return offset;
}

#define READ_INPUT(i, from, size, position, along) \
  Real(from(load_bytes(element_at(args.inputs[i], offset_of(i, position, along), size), size, size), 0))

#define WRITE_OUTPUT(i, put, size, offset, value)                             \
  {                                                                           \
    uvec4 written = uvec4(0);                                                 \
    put(written, 0, 1, value);                                                \
    store_bytes(element_at(args.outputs[i], offset, size), written, size, size); \
  }

struct Row { Real at[ROW_INPUTS + 1]; };
struct Column { Real at[COLUMN_INPUTS + 3]; };
struct Results { Real at[RESULTS]; };

Row load_row(Position position, Index index) {
  Row row;
#define LOAD_ROW(i, slot, from, size) row.at[slot] = READ_INPUT(i, from, size, position, index);
  EACH_ROW_INPUT(LOAD_ROW)
  return row;
}

Column load_column(Position position, Index index) {
  Column column;
  [[unroll]] for (uint i = COLUMN_INPUTS; i < COLUMN_INPUTS + 3; ++i) column.at[i] = 0;
#define LOAD_COLUMN(i, slot, from, size) column.at[slot] = READ_INPUT(i, from, size, position, index);
  EACH_COLUMN_INPUT(LOAD_COLUMN)
  return column;
}

Results evaluate(Row row, Column column) {
#define NAME_ROW(i, slot, from, size) const Real x##i = row.at[slot];
#define NAME_COLUMN(i, slot, from, size) const Real x##i = column.at[slot];
  EACH_ROW_INPUT(NAME_ROW)
  EACH_COLUMN_INPUT(NAME_COLUMN)
  FORMULA
  return Results(Real[RESULTS](RESULT_NAMES));
}

// A ranked kind has one result, whose K first values and their columns it writes.
void store_rank(Position position, Index row, int rank, Real value, int column) {
#if IS_RANKED
#define STORE_RANK(i, put, size)                                                                                     \
  if (i == 0) WRITE_OUTPUT(i, put, size, offset_of(INPUTS + i, position, row) + rank * args.index_rank_step, column) \
  else WRITE_OUTPUT(i, put, size, offset_of(INPUTS + i, position, row) + rank * args.rank_step, value)
  EACH_OUTPUT(STORE_RANK)
#endif
}

void store_results(Position position, Index row, Results results) {
#if !IS_RANKED
#define STORE_RESULT(i, put, size) WRITE_OUTPUT(i, put, size, offset_of(INPUTS + i, position, row), results.at[i])
  EACH_OUTPUT(STORE_RESULT)
#endif
}
