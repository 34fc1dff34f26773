// What candidates are compared with. It shares only the kind's row and the strides with them. A thread takes `chunks`
// elements of a row, one by one. Its stages reduce those, turn the parts into running totals, and write the tensor.

#include "reduce/operands.glsl"

layout(buffer_reference, buffer_reference_align = 4) buffer Stored { uint words[WORDS]; };

#define stored(row, part) Stored(element_at(args.partials, (row) * (parts + 1) + (part), 4 * WORDS)).words

Offsets locate(Index row, Index at) {
  Offsets offsets = no_offsets();
  Index index = row;
#if KEPT_RANK > 1
  step_along(offsets, row % args.across, ALONG_WIDTH);
  index = row / args.across;
  WALK_SLABS
#else
  step_along(offsets, row, ALONG_WIDTH);
#endif
  step_along(offsets, at % max(args.run_length, 1), ALONG_LENGTH);
  index = at / max(args.run_length, 1);
  WALK_SEGMENTS
  return offsets;
}

Element load(Offsets offsets, Index at) {
  const Real3 statistics = statistics_of(offsets[kRow]);
  Element element = Element(LOAD_ONE(args.x, offsets[kData], FROM_X, SIZE_X), 0, 1, 0, statistics.x, statistics.y, 0, at);
#if HAS_DY
  element.dy = LOAD_ONE(args.dy, offsets[kData], FROM_DY, SIZE_DY);
#endif
#if HAS_WEIGHT
  element.weight = LOAD_ONE(args.weight, offsets[kSide], FROM_SIDE, SIZE_SIDE);
#endif
#if HAS_BIAS
  element.bias = LOAD_ONE(args.bias, offsets[kSide], FROM_SIDE, SIZE_SIDE);
#endif
#if READS_DRIFTS
  element.drift = LOAD_ONE(args.drifts, offsets[kSide], FROM_SIDE, SIZE_SIDE);
#endif
  return element;
}

// A running total in two levels, so that its rounding errors grow more slowly than any candidate's.
State blocks, block;

State add(State next, Index step) {
  if (step % 128 == 0) {
    blocks = combine(blocks, block);
    block = identity();
  }
  block = combine(block, next);
  return combine(blocks, block);
}

void main() {
  const Index id = Index(args.first_group + gl_WorkGroupID.x) * THREADS + int(gl_LocalInvocationID.x);
  const Index parts = Index(args.splits), row = STAGE == ADD_PARTS ? id : id / parts, part = id % parts;
  if (row >= args.units) return;
  State a = blocks = block = identity();
#if STAGE == ADD_PARTS
  for (Index i = 0; i < parts; ++i) {
    const State next = from_words(stored(row, i));
    stored(row, i) = to_words(a);
    a = add(next, i);
  }
  stored(row, parts) = to_words(a);
  store_row_results(locate(row, 0)[kRow], a, statistics_of(locate(row, 0)[kRow]));
#else
  if (STAGE == WRITE_TENSOR) a = blocks = from_words(stored(row, FORM == SCAN ? part : parts));
  for (Index i = 0, at = part * args.chunks; i < args.chunks && at < args.count; ++i, ++at) {
    const Offsets offsets = locate(row, min(at, args.count - 1));
    const Element element = load(offsets, at);
    if (STAGE == FOLD_PARTS || FORM == SCAN) a = add(map(element), i);
#if STAGE == WRITE_TENSOR && FORM == NORMALIZE
    STORE_ONE(args.y, offsets[kData], apply(element, constants_of(a, statistics_of(offsets[kRow]))), PUT_Y, SIZE_Y)
#elif STAGE == WRITE_TENSOR
    STORE_ONE(args.y, offsets[kData], FIRST, PUT_Y, SIZE_Y)
#if HAS_SECOND
    STORE_ONE(args.second, offsets[kData], SECOND, PUT_SECOND, SIZE_SECOND)
#endif
#endif
  }
  if (STAGE == FOLD_PARTS) stored(row, part) = to_words(a);
#endif
}
