// The backward pass asks each window that covers a pixel whether it chose it, and so needs no atomics.

#include "image/pixels.glsl"

BEGIN_ARGUMENTS {
  PIXELS;
  Address indices;
  Index indices_strides[4];
  int padding[2];
} END_ARGUMENTS;

const ivec2 kKernel = ivec2(KERNEL_Y, KERNEL_X), kStride = ivec2(STRIDE_Y, STRIDE_X), kDilation = ivec2(DILATION_Y, DILATION_X);

void main() {
  FIND_ELEMENT(at);
#if BACKWARD
  const ivec2 kReach = (kKernel - 1) * kDilation + 1, kWindows = (kReach + kStride - 1) / kStride;
  const ivec2 last = min((at.zw + PAIR(padding)) / kStride, PAIR(output_size) - 1);
  Real sum = 0;
  for (int i = kWindows.x * kWindows.y - 1; i >= 0; --i) {
    const ivec2 window = last - ivec2(i / kWindows.y, i % kWindows.y), inside = max(window, 0);
    const bool chose = int(read_long(args.indices, OFFSET(indices_strides, at, inside)).x) == at.z * args.input_size[1] + at.w;
    if (chose && window == inside) sum += READ(SOURCE, args.source, OFFSET(source_strides, at, inside));
  }
  WRITE(TARGET, args.target, OFFSET(target_strides, at, at.zw), sum)
#else
  Real peak = Real(uintBitsToFloat(0xff800000u));
  int chosen = -1;
  for (int tap = 0; tap < KERNEL_Y * KERNEL_X; ++tap) {
    const ivec2 pixel = at.zw * kStride - PAIR(padding) + ivec2(tap / KERNEL_X, tap % KERNEL_X) * kDilation;
    const ivec2 inside = clamp(pixel, ivec2(0), PAIR(input_size) - 1);
    const Real value = READ(SOURCE, args.source, OFFSET(source_strides, at, inside));
    const bool outranks_zero = ORDERS_ZEROS == 1 && value == 0 && floatBitsToUint(float(peak)) == 0x80000000u;
    const bool wins = all(bvec2(pixel == inside, any(bvec4(chosen < 0, value > peak, isnan(value), outranks_zero))));
    peak = wins ? value : peak;
    chosen = wins ? pixel.x * args.input_size[1] + pixel.y : chosen;
  }
  WRITE(TARGET, args.target, OFFSET(target_strides, at, at.zw), peak)
#if HAS_INDICES
  write_long(args.indices, OFFSET(indices_strides, at, at.zw), words_of(Index(chosen)));
#endif
#endif
}
