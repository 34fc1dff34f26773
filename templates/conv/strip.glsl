// The strip of PIXELS target pixels that a thread slides its taps along, and the line of the source that it depends on.
//
// A strip runs along x or y, and neighbouring threads lie side by side in memory. Vectors are TURNED so that their x
// is the strip's axis. Under a dilation its pixels are SPACING apart, and so share their taps as neighbours would.
// In BACKWARD_DATA it is whole strides long and its taps count backwards, so that it meets them as FORWARD does.

#if ALONG == ALONG_X
#define TURNED(vector) (vector)
#else
#define TURNED(vector) (vector).yxz
#endif

#define FOR_EACH(name, count) [[unroll]] for (int name = 0; name < (count); ++name)

const bool kIsReversed = PASS == BACKWARD_DATA;
const ivec3 kSize = TURNED(kKernel), kStep = TURNED(kStride), kGap = TURNED(kDilation), kMargin = TURNED(kPadding);
const int kReach = (kSize.x - 1) * kGap.x;

// From a strip's first pixel to the start of its line: whole steps of the source, and a remainder.
const int kLead = kIsReversed ? (kMargin.x + kReach * (kStep.x - 1)) / kStep.x - kReach : -kMargin.x;
const int kRemainder = kIsReversed ? kMargin.x - kReach - kLead * kStep.x : 0;
const int kScale = kIsReversed ? 1 : kStep.x, kDivisor = kIsReversed ? kStep.x : 1;

// Where in the line a tap of a pixel falls, and whether it falls on one of the source's pixels at all.
#define DISTANCE(pixel, tap) ((pixel) * kScale + kRemainder + (tap) * (kGap.x / SPACING))
#define PLACE(pixel, tap) (DISTANCE(pixel, tap) / kDivisor)
#define MEETS(pixel, tap) (kDivisor == 1 ? true : DISTANCE(pixel, tap) % kDivisor == 0)

// The first pixel of a strip, turned. It leaves the rest in `index`.
ivec3 take_corner(inout int index) {
  ivec3 corner = ivec3(0);
#if CHANNELS_LAST && ALONG == ALONG_X
  // Strips of neighbouring rows share most of their source, so they come first.
  corner.y = take(index, args.grid_y, args.grid_y_reciprocal);
  corner.x = take(index, args.grid_x, args.grid_x_reciprocal);
#if RANK == 3
  corner.z = take(index, args.grid_z, args.grid_z_reciprocal);
#endif
#else
  corner = TURNED(take_position(index));
#endif
  corner.x = int(uint(corner.x) / SPACING * (PIXELS * SPACING) + uint(corner.x) % SPACING);
  return corner;
}

// A walk along a strip or a line. Its pixels from `end` on, and those before 0, are padding.
struct Walk {
  Address at;
  Index pitch;
  int position, end;
};

Walk walk_source(int image, int channel, ivec3 start, bool exists) {
  return Walk(element_at(args.source, source_offset(image, channel, TURNED(start)), BYTES), source_offset(0, 0, TURNED(ivec3(SPACING, 0, 0))),
              start.x, exists ? TURNED(SIZE_OF(source)).x : 0);
}

Walk walk_target(int image, int channel, ivec3 start) {
  return Walk(element_at(args.target, target_offset(image, channel, TURNED(start)), BYTES), target_offset(0, 0, TURNED(ivec3(SPACING, 0, 0))),
              start.x, TURNED(SIZE_OF(target)).x);
}

bool is_on_image(Walk walk) { return uint(walk.position) < uint(walk.end); }
bool is_on_source(ivec2 across) { return all(lessThan(uvec2(across), uvec2(TURNED(SIZE_OF(source)).yz))); }

void step_on(inout Walk walk) {
  walk.at = element_at(walk.at, walk.pitch, BYTES);
  walk.position += SPACING;
}

// A chunk of LOADED channels.
uvec4 load_next(inout Walk walk, const bool may_be_padding) {
  uvec4 chunk = uvec4(0);
  if (may_be_padding ? is_on_image(walk) : true) chunk = load_bytes(walk.at, LOADED * BYTES, 16);
  step_on(walk);
  return chunk;
}
