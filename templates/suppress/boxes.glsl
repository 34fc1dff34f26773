// Boxes, which are taken in the `order` of their scores.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "math/exponential.glsl"

layout(buffer_reference, buffer_reference_align = 4, std430) buffer Words { uint at[]; };  // that a launch reads and writes

BEGIN_ARGUMENTS {
  Address boxes, order, is_beaten, kept, kept_count;
  OWN_ARGUMENTS;
  Real threshold;
  Index boxes_strides[2];
  int all_boxes, turn;
  uint first_group;
} END_ARGUMENTS;

Real4 box_at(uvec2 position) {
  Real4 box;
  [[unroll]] for (int i = 0; i < 4; ++i) box[i] = READ(BOXES, args.boxes, index_of(position) * args.boxes_strides[0] + i * args.boxes_strides[1]);
  return box;
}

precise Real area_of(Real4 box) { return (box.z - box.x) * (box.w - box.y); }

// Each step rounds as torchvision's does on the CPU, so that a tie with the threshold goes the same way.
bool covers(Real4 rival, Real4 box) {
  precise Real2 sides = max(min(rival.zw, box.zw) - max(rival.xy, box.xy), 0);
  precise Real intersection = sides.x * sides.y;
  if (!(intersection > 0) && args.threshold >= 0) return false;
  precise Real united = area_of(rival) + area_of(box) - intersection;
  return math_div(intersection, united) > args.threshold;
}

int kept_so_far() { return args.turn == 0 ? 0 : int(Words(args.kept_count).at[0]); }
