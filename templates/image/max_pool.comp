// A plane is a volume of one slice, and vectors are (z, y, x). Where several threads share a window, a partial pass leaves
// the best tap of each. The backward pass asks each window that covers a pixel whether it chose it, and so needs no atomics.

#include "image/pixels.glsl"

BEGIN_ARGUMENTS {
  PIXELS;
  Address indices;
  Index indices_strides[RANK + 2];
  int padding[RANK];
#if IS_SHARED
  int lanes;
  Address partials;
#endif
#if HAS_SAMPLES
  Address samples;
  Index samples_strides[3];
  Real steps[RANK];  // from one window to the next
#endif
} END_ARGUMENTS;

#define TRIPLE(name, depth) ivec3(RANK == 3 ? args.name[0] : depth, args.name[RANK - 2], args.name[RANK - 1])
#define PLACE(strides, pixel) \
  (OFFSET(strides, at, ivec2((pixel).x, 0)) + (pixel).y * args.strides[RANK] + (pixel).z * args.strides[RANK + 1])

ivec3 position_in(ivec3 box, int number) { return ivec3(number / (box.y * box.z), number / box.z % box.y, number % box.z); }
Index number_of(ivec3 pixel) { return (Index(pixel.x) * args.input_size[RANK - 2] + pixel.y) * args.input_size[RANK - 1] + pixel.z; }

void main() {
#if IS_PARTIAL
  const int lane = int(OWN_ITEM % args.lanes), lanes = args.lanes;
#else
  const int lane = 0, lanes = 1;
#endif
  FIND_ELEMENT(at, OWN_ITEM / lanes);
  const ivec3 inputs = TRIPLE(input_size, 1), outputs = TRIPLE(output_size, 1), padding = TRIPLE(padding, 0);
  const int rows = BACKWARD == 1 ? inputs.y : outputs.y;
  const ivec3 own = RANK == 3 ? ivec3(at.z / rows, at.z % rows, at.w) : ivec3(0, at.zw);
#if BACKWARD
  // The windows that cover it start `gap` apart. There are up to COVERS on each axis, and `last` lies in the last.
  const ivec3 gap = max(STRIDE, DILATION), last = own + padding - max(own + padding - outputs * STRIDE + gap, 0) / gap * gap;
  Real sum = 0;
  for (int i = COVERS.x * COVERS.y * COVERS.z - 1; i >= 0; --i) {
    const ivec3 start = last - position_in(COVERS, i) * gap, window = max(start, 0) / STRIDE;
    const bool chose = index_of(read_long(args.indices, PLACE(indices_strides, window))) == number_of(own);
    if (chose && start == abs(start)) sum += READ(SOURCE, args.source, PLACE(source_strides, window));
  }
  WRITE(TARGET, args.target, PLACE(target_strides, own), sum)
#else
  ivec3 start = own * STRIDE - padding, box = KERNEL;
  [[unroll]] for (int axis = 3 - RANK; axis < 3; ++axis) {
#if IS_ADAPTIVE
    const Index product = Index(own[axis]) * inputs[axis];
    start[axis] = int(product / outputs[axis]);
    box[axis] = int((product + inputs[axis] - 1) / outputs[axis]) + 1 - start[axis];
#elif HAS_SAMPLES
    const Index place = at.x * args.samples_strides[0] + at.y * args.samples_strides[1] + (RANK == 3 ? axis : 2 - axis) * args.samples_strides[2];
    const Real phase = READ(SAMPLES, args.samples, place), step = args.steps[axis + RANK - 3];
    precise const Real from = phase * step, to = (own[axis] + phase) * step;
    const int room = inputs[axis] - box[axis];
    start[axis] = own[axis] == outputs[axis] - 1 ? room : clamp(int(to) - int(from), 0, room);
#endif
  }
  Real peak = Real(LOWEST);
  int best = -1, taps = box.x * box.y * box.z;
#if IS_SHARED && !IS_PARTIAL
  for (int i = 0; i < args.lanes; ++i) {
    const int tap = int(Load4(element_at(args.partials, OWN_ITEM * args.lanes + i, 4)).at[0]);
    const bool is_later = tap > best;
#else
  for (int tap = lane; tap < taps; tap += lanes) {
    const bool is_later = true;
#endif
    const ivec3 pixel = start + position_in(box, tap) * DILATION, inside = clamp(pixel, ivec3(0), inputs - 1);
    const Real value = READ(SOURCE, args.source, PLACE(source_strides, inside));
    const int signs = ORDERS_ZEROS * int((floatBitsToUint(float(peak)) >> 31) - (floatBitsToUint(float(value)) >> 31));
    const bool wins_tie = all(bvec2(value == peak, 2 * signs + int(!is_later) > 0));
    const bool wins_as_nan = all(bvec2(isnan(float(value)), any(bvec2(is_later, !isnan(float(peak))))));
    const bool wins = all(bvec2(pixel == inside, any(bvec4(best < 0, value > peak, wins_tie, wins_as_nan))));
    peak = wins ? value : peak;
    best = wins ? tap : best;
  }
#if IS_PARTIAL
  Store4(element_at(args.partials, OWN_ITEM, 4)).at[0] = max(best, 0);
#else
  WRITE(TARGET, args.target, PLACE(target_strides, own), peak)
#if HAS_INDICES
  write_long(args.indices, PLACE(indices_strides, own), words_of(best < 0 ? -1 : number_of(start + position_in(box, best) * DILATION)));
#endif
#endif
#endif
}
