// The gradient of maxima has a record for each bin of each chunk of each region. `pixels` has the pixel that each channel
// adds to, or -1, and `sums` what it adds. Within a piece, no two records of a channel name the same pixel.

#include "region/pieces.glsl"

layout(buffer_reference, buffer_reference_align = 16, std430) buffer StoredPixels { ivec4 value; };
#define PIXELS_AT(record) StoredPixels(element_at(args.pixels, record, 16)).value

// A negative index gives the row -1.
void split_pixels(ivec4 pixels, out ivec4 xs, out ivec4 ys) {
  [[unroll]] for (int j = 0; j < 4; ++j) {
    Index row = max(pixels[j], 0);
    xs[j] = int(peel(row, args.sizes[0], args.width_reciprocal));
    ys[j] = pixels[j] < 0 ? -1 : int(row);
  }
}
