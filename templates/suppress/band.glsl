// Boxes are taken in the order of their scores, in bands of up to BAND. The band starts at `first`, and has `box_count` boxes.
//
// `overlaps` has a bit for each box of the band and each better one, with word w of box j at w * BAND + j. `survivors` has
// the boxes that earlier bands kept, and `is_beaten` a word for each box of this band, which is set if one of those covers it.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

layout(buffer_reference, buffer_reference_align = 4 * REAL_SIZE, std430) buffer Boxes { Real4 at[]; };
layout(buffer_reference, buffer_reference_align = 4, std430) buffer Words { uint at[]; };  // that a sweep reads and writes

BEGIN_ARGUMENTS {
  Address boxes, order, overlaps, survivors, is_beaten, kept, kept_count;
  Real threshold;
  Index boxes_strides[2];
  int first, box_count;
  uint first_group;
} END_ARGUMENTS;

#define SURVIVOR(index) Boxes(element_at(args.survivors, index, 4 * REAL_SIZE)).at[0]

uvec2 position_of(int box) { return read_long(args.order, args.first + min(box, args.box_count - 1)); }

Real4 box_at(uvec2 position) {
  Real4 box;
  [[unroll]] for (int i = 0; i < 4; ++i) box[i] = READ(BOXES, args.boxes, index_of(position) * args.boxes_strides[0] + i * args.boxes_strides[1]);
  return box;
}

int kept_so_far() { return args.first == 0 ? 0 : int(Words(args.kept_count).at[0]); }
