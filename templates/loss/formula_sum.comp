// Sums a FORMULA of dense inputs. An item is a chunk of VECTOR elements.
// EACH_INPUT(X) lists them, as X(index, from_ macro, bytes of an element, alignment).

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "math/all.glsl"

BEGIN_ARGUMENTS {
  Address inputs[INPUTS], target, second, partials;
#if SCALARS > 0
  Real scalars[SCALARS];
#endif
  Real scale;
  Index count, share, elements;
  uint first_group;
} END_ARGUMENTS;

Real2 terms_of(Index item) {
  const Index first = item * VECTOR;
  uvec4 chunks[INPUTS];
#define LOAD(i, from, size, alignment) chunks[i] = load_bytes(element_at(args.inputs[i], first, size), VECTOR * size, alignment);
  EACH_INPUT(LOAD)
  Real2 sums = Real2(0);
  [[unroll]] for (int e = 0; e < VECTOR; ++e) {
#define ELEMENT(i, from, size, alignment) const Real x##i = Real(from(chunks[i], e));
    EACH_INPUT(ELEMENT)
    FORMULA
#if !HAS_SECOND
    const Real y1 = 0;
#endif
    sums += first + e < args.elements ? Real2(y0, y1) : Real2(0);
  }
  return sums;
}

void finish(Real2 sums) {
  WRITE(TARGET, args.target, 0, sums.x * args.scale)
  if (HAS_SECOND == 1) WRITE(SECOND, args.second, 0, sums.y)
}

#include "loss/sums.glsl"
