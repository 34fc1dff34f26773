// Dropout on three dense tensors of one layout.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "fill/philox.glsl"

BEGIN_ARGUMENTS {
  Address source, target, kept;
  Real scale;
  Index count, elements;
  DRAW;
  uint drop_below, first_group;  // of 2^31
} END_ARGUMENTS;

void main() {
  if (OWN_ITEM >= args.count) return;
  const Index first = 4 * OWN_ITEM, valid = args.elements - first;
  const uvec4 chunk = load_bytes(element_at(args.source, first, SIZE_SOURCE), min(4 * SIZE_SOURCE, 16), ALIGN_SOURCE);
  const uvec4 words = DRAW_WORDS(0);
  Real values[4], flags[4];
  [[unroll]] for (int i = 0; i < 4; ++i) {
    flags[i] = words[i] >> 1 < args.drop_below ? 0 : 1;
    const Real given = SIZE_SOURCE <= 4 ? Real(FROM_SOURCE(chunk, i)) : READ(SOURCE, args.source, first + min(i, valid - 1));
    values[i] = given * flags[i] * args.scale;
  }
  WRITE_FOUR(TARGET, args.target, first, valid, values)
  WRITE_FOUR(KEPT, args.kept, first, valid, flags)
}
