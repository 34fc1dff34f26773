// Reports a position that is out of range. The arguments need `faults`, and a `code` that picks a slot there, or is 0.
// A thread only notes such a position, and reports it as it ends, so that no branch comes between its loads.

#include "common/faults.glsl"
#include "index/positions.glsl"

uvec2 bad_position = uvec2(0);
Index bad_size = -1;

// `position` is what the words stand for.
bool check_position(uvec2 words, Index position, Index size) {
  const bool is_valid = is_within(words, position, size);
  bad_position = is_valid ? bad_position : words;
  bad_size = is_valid ? bad_size : size;
  return is_valid;
}

void report_faults() {
  if (bad_size >= 0 && args.code != 0) report(bad_position, bad_size);
}
