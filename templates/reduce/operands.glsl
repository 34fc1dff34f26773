// The arguments of the reduce family's kernels, and its results that are one to a row.
//
// A row is the elements that reduce to one result: `segments` runs of `length`. The rows are `slabs` runs of `width`.
// Every position has three offsets: in x and the tensors like it, among the rows' results, and in weight and bias.

#include "common/prelude.glsl"
#if SHUFFLE > 1
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#include "common/arguments.glsl"
#include "common/element.glsl"
#include "common/strides.glsl"

layout(local_size_x = THREADS) in;

const uint kData = DATA_STRIDES, kRow = RESULT_STRIDES, kSide = SIDE_STRIDES;

// Only what the variant uses, so that common calls fit the push constants.
BEGIN_ARGUMENTS {
  Address x;
#if HAS_DY
  Address dy;
#endif
#if FORM != REDUCE && !PARTIAL
  Address y;
#endif
#if HAS_WEIGHT
  Address weight;
#endif
#if HAS_BIAS
  Address bias;
#endif
#if HAS_MEAN
  Address mean;
#endif
#if HAS_RSTD
  Address rstd;
#endif
#if WRITES_DRIFTS || READS_DRIFTS
  Address drifts;
#endif
#if HAS_FIRST && FINISHES
  Address first;
#endif
#if HAS_SECOND && FINISHES
  Address second;
#endif
#if HAS_RUNNING_MEAN && FINISHES
  Address running_mean, running_var;
  Real momentum;
#endif
#if IS_SPLIT || FUSED != NOT_FUSED
  Address partials;
#endif
#if PARTIAL && ARRIVE
  Address counters;
#endif
#if HAS_ARGUMENT
  Real argument;
#endif
  Index units, count, run_length, chunks;
#if KEPT_RANK > 1
  Index across, across_reciprocal;
#endif
#if REDUCED_RANK > 1
  Index along, along_reciprocal;
#endif
#if IS_SPLIT || !ONE_TILE
  Index split_tiles;
#endif
#if NUMBERS > 0
  Index numbers[NUMBERS];
#endif
#if IS_SPLIT || FUSED != NOT_FUSED
  uint unit_groups, splits;
#endif
  uint lead, first_group;
  FUSION_ARGUMENTS
} END_ARGUMENTS;

#if FUSES
#include "common/fusion.glsl"
#endif
#include "reduce/state.glsl"

#define LOAD_ONE(address, offset, from, size) Real(from(load_bytes(element_at(address, offset, size), size, size), 0))
#define STORE_ONE(address, offset, value, put, size)                    \
  {                                                                     \
    uvec4 bits = uvec4(0);                                              \
    put(bits, 0, 1, value);                                             \
    store_bytes(element_at(address, offset, size), bits, size, size);   \
  }

// What a normalisation applies to each element of a row.
Real3 constants_of(State a, Real3 statistics) {
  const Real mean = statistics.x, rstd = statistics.y;
  return CONSTANTS;
}

Real apply(Element element, Real3 c) {
  NAME_ELEMENT(element);
  return APPLY;
}

void store_row_results(Index row, State a, Real3 statistics) {
#if FORM != SCAN
  const Real3 c = constants_of(a, statistics);
#endif
#if WRITES_DRIFTS
  STORE_ONE(args.drifts, row, c.z, PUT_RSTD, SIZE_RSTD)
#endif
#if FINISHES && FORM != SCAN
#if HAS_FIRST
  STORE_ONE(args.first, row, FIRST, PUT_FIRST, SIZE_FIRST)
#endif
#if HAS_SECOND
  STORE_ONE(args.second, row, SECOND, PUT_SECOND, SIZE_SECOND)
#endif
#if HAS_RUNNING_MEAN
  const Real2 old = Real2(LOAD_ONE(args.running_mean, row, FROM_RUNNING_MEAN, SIZE_RUNNING_MEAN),
                          LOAD_ONE(args.running_var, row, FROM_RUNNING_VAR, SIZE_RUNNING_VAR));
  const Real2 updated = (1 - args.momentum) * old + args.momentum * Real2(a.x + a.w, a.y / (n - 1));
  STORE_ONE(args.running_mean, row, updated.x, PUT_RUNNING_MEAN, SIZE_RUNNING_MEAN)
  STORE_ONE(args.running_var, row, updated.y, PUT_RUNNING_VAR, SIZE_RUNNING_VAR)
#endif
#endif
}

// The mean and rstd that a backward pass is given.
Real3 statistics_of(Index row) {
  Real3 statistics = Real3(0, 1, 0);
#if HAS_MEAN
  statistics.x = LOAD_ONE(args.mean, row, FROM_MEAN, SIZE_MEAN);
#endif
#if HAS_RSTD
  statistics.y = LOAD_ONE(args.rstd, row, FROM_RSTD, SIZE_RSTD);
#endif
  return statistics;
}
