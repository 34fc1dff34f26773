// A thread has one element of the target, which is the output, or for a backward pass the input's gradient. Threads
// follow its order of memory. Vectors are (image, channel, y, x), or (y, x).

#define STRIDE_SETS 1
#include "common/untuned.glsl"

// For an argument block. RANK is 2, or 3 for volumes, whose slices count as further rows in FIND_ELEMENT.
#define PIXELS                                                                                  \
  Address source, target;                                                                       \
  Index count, source_strides[RANK + 2], target_strides[RANK + 2], sizes[3], reciprocals[3];    \
  int input_size[RANK], output_size[RANK];                                                      \
  uint first_group

#define PAIR(name) ivec2(args.name[0], args.name[1])
#define OFFSET(strides, at, pixel) \
  (at.x * args.strides[0] + at.y * args.strides[1] + (pixel).x * args.strides[2] + (pixel).y * args.strides[3])

// `sizes` are those of the target's three inner axes, from the innermost.
#define FIND_ELEMENT(at, item)                                                                              \
  if (item >= args.count) return;                                                                           \
  Index rest = item;                                                                                        \
  ivec3 inner;                                                                                              \
  [[unroll]] for (int i = 0; i < 3; ++i) inner[i] = int(peel(rest, args.sizes[i], args.reciprocals[i]));    \
  const ivec4 at = ivec4(rest, CHANNELS_LAST == 1 ? inner.xzy : inner.zyx)
