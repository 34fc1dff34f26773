// Results that copy the bits of one element: padding, unfolding and the nearest pixel. Where rows are contiguous, a
// thread takes a RUN of neighbours in each of its channels, and stores them together.

#include "window/taps.glsl"

const uint kLoaded = VECTOR * SIZE_SOURCE, kStored = RUN * kLoaded;

Tap only_tap(const int axis, Index position) { return tap_of(axis, position, reach_of(axis, position), Index(0)); }

void main() {
  if (OWN_ITEM >= args.count) return;
  locate(OWN_ITEM);
  uvec4 filler = uvec4(0), results[ITEMS];
#if FILLS
  [[unroll]] for (uint i = 0; i < VECTOR; ++i) put_bits(filler, i, uvec2(args.filler[0], args.filler[1]), SIZE_SOURCE);
#endif
  [[unroll]] for (int item = 0; item < ITEMS; ++item) results[item] = uvec4(0);
  const Tap z = only_tap(0, own.x), y = only_tap(1, own.y);
  [[unroll]] for (int step = 0; step < RUN; ++step) {
    const Tap x = only_tap(2, own.z + step);
    const Index offset = source_offset(z, y, x);
    [[unroll]] for (int item = 0; item < ITEMS; ++item) {
      uvec4 chunk = load_bytes(element_at(args.source, PLANE(source_strides, item) + offset, SIZE_SOURCE), kLoaded, kLoaded);
      if (FILLS) chunk = mix(filler, chunk, bvec4(all_exist(z, y, x)));
      if (RUN == 1) results[item] = chunk;
      if (RUN > 1) put_bits(results[item], uint(step), chunk.xy, SIZE_SOURCE);
    }
  }
  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    if (CHUNK(item) < args.chunks) store_bytes(element_at(args.target, target_offset(item), SIZE_TARGET), results[item], kStored, kStored);
  }
}
