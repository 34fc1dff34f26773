// A workgroup finds the pieces that reach its tile of pixels, among 32 * kWords at a time. It comes after pieces.glsl.

const int kWords = 32;

shared uint marks[kWords], marked_words;

uint unread_words, unread_marks;
int marks_word;

void mark_pieces(Index first, Index end, int image, ivec2 corner, ivec2 tile) {
  const int thread = int(gl_LocalInvocationID.x);
  const ivec2 low = corner + ivec2(0, image * args.sizes[1]);
  const ivec2 high = low + min(tile, ivec2(args.sizes[0], args.sizes[1]) - corner);
  barrier();
  if (thread < kWords) marks[thread] = 0;
  if (thread == 0) marked_words = 0;
  barrier();
  [[unroll]] for (int i = 0; i < 32 * kWords / THREADS; ++i) {
    const int bit = i * THREADS + thread;
    const ivec4 box = REACH_OF(min(first + bit, end - 1));
    if (first + bit < end && all(lessThan(max(box.xz, low), min(box.yw, high)))) {
      atomicOr(marks[bit / 32], 1u << bit % 32);
      atomicOr(marked_words, 1u << bit / 32);
    }
  }
  barrier();
  unread_words = marked_words;
  unread_marks = 0;
}

// Every thread walks all the marks, so all take the same turns.
bool has_marks() { return (unread_words | unread_marks) != 0; }

// It counts from the first of the pieces.
int next_mark() {
  if (unread_marks == 0) {
    marks_word = findLSB(unread_words);
    unread_words &= unread_words - 1;
    unread_marks = marks[marks_word];
  }
  const int mark = 32 * marks_word + findLSB(unread_marks);
  unread_marks &= unread_marks - 1;
  return mark;
}
