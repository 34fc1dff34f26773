// A workgroup finds the pieces that reach its tile of pixels, among 32 * kWords at a time. It comes after pieces.glsl.

const int kWords = 32;

shared uint marks[kWords];

void mark_pieces(Index first, Index end, int image, ivec2 corner, ivec2 tile) {
  const int thread = int(gl_LocalInvocationID.x);
  const ivec2 low = corner + ivec2(0, image * args.sizes[1]);
  const ivec2 high = low + min(tile, ivec2(args.sizes[0], args.sizes[1]) - corner);
  barrier();
  if (thread < kWords) marks[thread] = 0;
  barrier();
  [[unroll]] for (int i = 0; i < 32 * kWords / THREADS; ++i) {
    const int bit = i * THREADS + thread;
    const ivec4 box = REACH_OF(min(first + bit, end - 1));
    if (first + bit < end && all(lessThan(max(box.xz, low), min(box.yw, high)))) atomicOr(marks[bit / 32], 1u << bit % 32);
  }
  barrier();
}
