// What the pointwise kernels share: their arguments, and loading, computing and storing a chunk of VECTOR elements.
//
// The generator gives FORMULA, and lists the operands in EACH_INPUT(X) and EACH_OUTPUT(X), as
// X(index, from_ or put_ macro, bytes of an element, alignment, reach, first word in the staging tile).
// The collapsed shape is slabs x height x length, in the first output's order of memory.

#define STRIDE_SETS (OUTPUTS + INPUTS)
#include "common/prelude.glsl"
#include "common/arguments.glsl"
#include "common/element.glsl"
#include "common/strides.glsl"
#if !IS_MOVE
#include "math/all.glsl"
#endif

layout(local_size_x = THREADS) in;

const int kItems = LISTED > 0 ? LISTED : 1;

BEGIN_ARGUMENTS {
  Address outputs[kItems * OUTPUTS];
#if INPUTS > 0
  Address inputs[kItems * INPUTS];
#endif
#if SCALARS > 0
  Real scalars[kItems * SCALARS];
#endif
#if LISTED
  int starts[kItems], lengths[kItems], tensors;  // a tensor starts where the one before ends, in granules
#else
  Index run_length;
#endif
#if RANK > 1
  Index height, across, across_reciprocal;  // the kernel's pieces in a row
#endif
#if RANK > 2
  Index slabs, down, down_reciprocal;  // and in a column
#endif
#if NUMBERS > 0
  Index numbers[NUMBERS];
#endif
  uint first_group;
} END_ARGUMENTS;

#define Inputs uvec4[INPUTS + 1]
#define Outputs uvec4[OUTPUTS]

int tensor = 0;  // of a list

#define scalar(i) args.scalars[tensor * SCALARS + i]
#define input_at(i, offsets, size) element_at(args.inputs[tensor * INPUTS + i], offsets[OUTPUTS + i], size)
#define output_at(i, offsets, size) element_at(args.outputs[tensor * OUTPUTS + i], offsets[i], size)

#if LISTED
// Giving each tensor one workgroup more than its granules fill needs no table that depends on the tile.
int first_group_of(int item, const int tile) { return args.starts[item] / (tile / GRANULE) + item; }

// Sets `tensor`, and returns the workgroup's number within it.
int find_tensor(int group, const int tile) {
  [[unroll]] for (int leap = LISTED / 2; leap > 0; leap /= 2) {
    if (tensor + leap < args.tensors && first_group_of(tensor + leap, tile) <= group) tensor += leap;
  }
  return group - first_group_of(tensor, tile);
}
#endif

// The offsets of a row's start. A kernel may count its rows in pieces of `rows`.
Offsets row_offsets(Index index, const int rows) {
  Offsets offsets = no_offsets();
#if RANK > 2
  step_along(offsets, rows * peel(index, args.down, args.down_reciprocal), ALONG_HEIGHT);
  WALK_SLABS
#elif RANK > 1
  step_along(offsets, rows * index, ALONG_HEIGHT);
#endif
  return offsets;
}

// Only the first `valid` elements exist; there is at least one.
uvec4 load_operand(Address at, Index stride, int valid, const uint size, const uint alignment, const uint reach) {
  if (reach == CONTIGUOUS) return load_bytes(at, VECTOR * size, alignment);
  uvec4 chunk = uvec4(0);
  [[unroll]] for (int i = 0; i < VECTOR; ++i) {
    const Address element = reach == BROADCAST ? at : element_at(at, min(i, valid - 1) * stride, size);
    put_bits(chunk, i, load_bytes(element, size, size).xy, size);
  }
  return chunk;
}

void store_operand(Address at, uvec4 chunk, Index stride, int valid, const uint size, const uint alignment, const uint reach) {
  if (reach == CONTIGUOUS && valid == VECTOR) {
    store_bytes(at, chunk, VECTOR * size, alignment);
  } else {
    [[unroll]] for (int i = 0; i < VECTOR; ++i) {
      if (i < valid) store_bytes(element_at(at, i * stride, size), uvec4(get_bits(chunk, i, size), 0, 0), size, size);
    }
  }
}

// With `staged`, transposed inputs are left to the kernel.
Inputs load_inputs(Offsets offsets, int valid, const bool staged) {
  Inputs chunks;
  chunks[INPUTS] = uvec4(0);
#define LOAD(i, from, size, alignment, reach, word) \
  chunks[i] = staged && reach == TRANSPOSED ? uvec4(0) : load_operand(input_at(i, offsets, size), ALONG_LENGTH[OUTPUTS + i], valid, size, alignment, reach);
  EACH_INPUT(LOAD)
  return chunks;
}

Outputs compute(Inputs chunks) {
#if IS_MOVE
  return Outputs(chunks[0]);
#else
  Outputs results;
  [[unroll]] for (uint i = 0; i < OUTPUTS; ++i) results[i] = uvec4(0);
  [[unroll]] for (uint e = 0; e < VECTOR; ++e) {
    // Naming one element of a broadcast chunk lets the compiler do its share of the formula once.
#define READ(i, from, size, alignment, reach, word) const Real x##i = Real(from(chunks[i], (reach == BROADCAST ? 0 : e)));
#define WRITE(i, put, size, alignment, reach, word) put(results[i], e, VECTOR, y##i);
    EACH_INPUT(READ)
    FORMULA
    EACH_OUTPUT(WRITE)
  }
  return results;
#endif
}

void store_outputs(Offsets offsets, Outputs results, int valid) {
#define STORE(i, put, size, alignment, reach, word) \
  store_operand(output_at(i, offsets, size), results[i], ALONG_LENGTH[i], valid, size, alignment, reach);
  EACH_OUTPUT(STORE)
}
