// The arguments of the window kernels, and the place of a thread. The source is the input, or for a backward pass the
// output's gradient. Axes 0, 1 and 2 are z, y and x, of which a call has the last RANK.
//
// A thread has one position of the target in ITEMS chunks of VECTOR channels, which all share its taps. Its chunks lie
// `blocks` apart, so that neighbouring threads touch neighbouring memory in either layout.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

#if WIDE
#define Index3 i64vec3
#else
#define Index3 ivec3
#endif

// What positions are computed in, whatever the elements are.
#if REAL == F64
#define Float double
#else
#define Float float
#endif

#define SLIDES (KIND == MAX || KIND == AVERAGE || KIND == UNFOLD)
#define IS_ADAPTIVE (KIND == ADAPTIVE_MAX || KIND == AREA)
#define INTERPOLATES (KIND >= NEAREST && KIND <= CUBIC_ALIGNED)
#define PADS (KIND >= CONSTANT && KIND <= CIRCULAR)
#define FILLS (FORM == MOVE && (KIND == CONSTANT || KIND == UNFOLD))

// Unfolded windows have the axes of a window before those that count them.
#define SOURCE_AXES (KIND == UNFOLD && BACKWARD == 1 ? 2 + 2 * RANK : 2 + RANK)
#define TARGET_AXES (KIND == UNFOLD && BACKWARD == 0 ? 2 + 2 * RANK : 2 + RANK)

// Only what a kind needs, so that the block fits the push constants.
BEGIN_ARGUMENTS {
  Address source, target;
#if HAS_INDICES
  Address indices;
#endif
#if HAS_SAMPLES
  Address samples;
#endif
#if SPLIT > 1
  Address partials;
#endif
#if HAS_GAINS
  Address gains;
#endif
#if INTERPOLATES || HAS_SAMPLES
  Float steps[RANK];  // inputs from one output to the next
#endif
#if HAS_DIVISOR
  Real divisor;
#endif
  Index count, chunks, blocks, blocks_reciprocal, across_reciprocal, target_reciprocals[RANK];
  Index input_size[RANK], output_size[RANK], source_strides[SOURCE_AXES], target_strides[TARGET_AXES];
#if HAS_INDICES && !INDICES_LIE_ALIKE
  Index indices_strides[2 + RANK];
#endif
#if HAS_SAMPLES
  Index samples_strides[3];
#endif
#if PADS
  Index padding[RANK];
#elif KIND == AREA && BACKWARD
  Index output_reciprocals[RANK];
#elif KIND == FRACTIONAL_MAX && BACKWARD
  Index room_reciprocals[RANK], margin;
#endif
#if FILLS
  uint filler[2];
#endif
  uint first_group;
} END_ARGUMENTS;

#if INDICES_LIE_ALIKE && BACKWARD
#define indices_strides source_strides
#elif INDICES_LIE_ALIKE
#define indices_strides target_strides
#endif

#define HAS_AXIS(axis) ((axis) >= 3 - RANK)
#define SLOT(axis) (HAS_AXIS(axis) ? (axis) + RANK - 3 : 0)
#define ALONG(list, axis) args.list[SLOT(axis)]
#define SOURCE_SIZE(axis) (BACKWARD == 1 ? ALONG(output_size, axis) : ALONG(input_size, axis))
#define TARGET_SIZE(axis) (BACKWARD == 1 ? ALONG(input_size, axis) : ALONG(output_size, axis))

// The offset of a position, on the RANK axes that start at `first`.
#define TERM(strides, first, at, axis) (HAS_AXIS(axis) ? (at)[axis] * args.strides[(first) + SLOT(axis)] : Index(0))
#define OFFSET(strides, first, at) (TERM(strides, first, at, 0) + TERM(strides, first, at, 1) + TERM(strides, first, at, 2))

Index image, block;
Index3 own = Index3(0);
ivec3 own_within = ivec3(0);  // in an unfolded window

#define CHUNK(item) (block + (item) * args.blocks)
#define PLANE(strides, item) \
  (image * args.strides[0] + min(CHUNK(item), args.chunks - 1) * (VECTOR > 1 ? Index(VECTOR) : args.strides[1]))

void locate(Index rest) {
  if (CHANNELS_LAST == 1) block = peel(rest, args.blocks, args.blocks_reciprocal);
  own.z = RUN * peel(rest, TARGET_SIZE(2) / RUN, args.across_reciprocal);
  if (RANK > 1) own.y = peel(rest, TARGET_SIZE(1), ALONG(target_reciprocals, 1));
  if (RANK > 2) own.x = peel(rest, TARGET_SIZE(0), ALONG(target_reciprocals, 0));
#if KIND == UNFOLD && !BACKWARD
  [[unroll]] for (int axis = 2; axis >= 0; --axis) {
    const Index outer = rest / KERNEL[axis];
    own_within[axis] = int(rest - outer * KERNEL[axis]);
    rest = outer;
  }
#endif
  if (CHANNELS_LAST == 0) block = peel(rest, args.blocks, args.blocks_reciprocal);
  image = rest;
}

Index target_offset(int item) {
  return PLANE(target_strides, item) + OFFSET(target_strides, TARGET_AXES - RANK, own) + OFFSET(target_strides, 2, own_within);
}

// What max pooling's indices hold.
Index place_of(Index3 pixel) { return (pixel.x * ALONG(input_size, 1) + pixel.y) * ALONG(input_size, 2) + pixel.z; }
