// The backward pass sums the windows that cover a pixel, and so needs no atomics.

#include "image/pixels.glsl"

BEGIN_ARGUMENTS {
  PIXELS;
  int kernel[2], stride[2], padding[2], counts_padding;
  Real divisor;
} END_ARGUMENTS;

ivec2 start_of(ivec2 window) { return window * PAIR(stride) - PAIR(padding); }

Real divisor_of(ivec2 window) {
  const ivec2 margin = PAIR(padding) * args.counts_padding, start = start_of(window);
  const ivec2 counted = min(start + PAIR(kernel), PAIR(input_size) + margin) - max(start, -margin);
  return args.divisor != 0 ? args.divisor : Real(counted.x * counted.y);
}

void main() {
  FIND_ELEMENT(at, OWN_ITEM);
#if BACKWARD
  const ivec2 padded = at.zw + PAIR(padding), first = max(padded - PAIR(kernel) + PAIR(stride), 0) / PAIR(stride);
  const ivec2 last = min(padded / PAIR(stride), PAIR(output_size) - 1);
#else
  const ivec2 first = max(start_of(at.zw), 0), last = min(start_of(at.zw) + PAIR(kernel), PAIR(input_size)) - 1;
#endif
  Real sum = 0;
  for (int y = first.x; y <= last.x; ++y) {
    Real row = 0;
    for (int x = first.y; x <= last.y; ++x) {
      const ivec2 pixel = min(ivec2(y, x), last);
      const Real value = READ(SOURCE, args.source, OFFSET(source_strides, at, pixel));
      row += BACKWARD == 1 ? value / divisor_of(pixel) : value;
    }
    sum += row;
  }
  WRITE(TARGET, args.target, OFFSET(target_strides, at, at.zw), BACKWARD == 1 ? sum : sum / divisor_of(at.zw))
}
