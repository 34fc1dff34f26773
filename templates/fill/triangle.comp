// Keeps a triangle of each dense matrix. A thread has 16 bytes, which it does not read if it keeps none of them.

#define STRIDE_SETS 1
#include "common/untuned.glsl"

BEGIN_ARGUMENTS {
  Address source, target;
  Index count, elements, rows, rows_reciprocal, columns, columns_reciprocal, diagonal;
  uint first_group;
} END_ARGUMENTS;

const int kRun = 16 / SIZE_TARGET;

void main() {
  if (OWN_ITEM >= args.count) return;
  const Index first = kRun * OWN_ITEM;
  Index index = first;
  Index column = peel(index, args.columns, args.columns_reciprocal), row = peel(index, args.rows, args.rows_reciprocal);
  uvec4 chunk = uvec4(0);
  [[unroll]] for (int e = 0; e < kRun; ++e) {
    const bool is_kept = IS_LOWER == 1 ? column - row <= args.diagonal : column - row >= args.diagonal;
    put_bits(chunk, e, uvec2(is_kept ? ~0u : 0), SIZE_TARGET);
    if (++column < args.columns) continue;
    column = 0;
    row = row + 1 == args.rows ? 0 : row + 1;
  }
  if (chunk != uvec4(0)) chunk &= load_bytes(element_at(args.source, first, SIZE_TARGET), 16, ALIGN);
  if (first + kRun <= args.elements) {
    store_bytes(element_at(args.target, first, SIZE_TARGET), chunk, 16, ALIGN);
    return;
  }
  [[unroll]] for (int e = 0; e < kRun; ++e) {
    const uvec4 element = uvec4(get_bits(chunk, e, SIZE_TARGET), 0, 0);
    if (first + e < args.elements) store_bytes(element_at(args.target, first + e, SIZE_TARGET), element, SIZE_TARGET, SIZE_TARGET);
  }
}
