// Each turn decides a band of up to BAND boxes.
//
// `overlaps` has a bit for each box of the band and each better one, with word w of box j at w * BAND + j. `survivors` has
// the boxes that earlier bands kept, and `is_beaten` a word for each box of this band, which is set if one of those covers it.

#define OWN_ARGUMENTS Address overlaps, survivors; int tiles
#include "suppress/boxes.glsl"

layout(buffer_reference, buffer_reference_align = 4 * REAL_SIZE, std430) buffer Boxes { Real4 at[]; };

#define SURVIVOR(index) Boxes(element_at(args.survivors, index, 4 * REAL_SIZE)).at[0]
#define FIRST_BOX (args.turn * BAND)
#define BOX_COUNT min(args.all_boxes - FIRST_BOX, BAND)

uvec2 position_of(int box) { return read_long(args.order, FIRST_BOX + min(box, BOX_COUNT - 1)); }
