// Two sums over `count` items, in a fixed order. It needs `Real2 terms_of(Index item)` and `void finish(Real2 sums)`,
// and the arguments `partials` and `share`. Unless one workgroup takes all items, a second pass adds the workgroups' sums.

#define Folded Real2
Real2 combine(Real2 a, Real2 b) { return a + b; }
#include "common/group_fold.glsl"

Address partial_at(Index group) { return element_at(args.partials, group, 2 * REAL_SIZE); }

Real2 own_terms(Index item) {
#if ADDS_PARTIALS
  const uvec4 bits = load_bytes(partial_at(item), 2 * REAL_SIZE, 2 * REAL_SIZE);
  return Real2(FROM_REAL(bits, 0), FROM_REAL(bits, 1));
#else
  return terms_of(item);
#endif
}

void main() {
  const Index first = OWN_GROUP * args.share, end = min(first + args.share, args.count);
  Real2 sums = Real2(0);
  for (Index item = first + int(gl_LocalInvocationID.x); item < end; item += THREADS) sums += own_terms(item);
  sums = fold_group(sums);
  if (gl_LocalInvocationID.x > 0) return;
  if (args.count <= args.share) {
    finish(sums);
    return;
  }
  uvec4 bits = uvec4(0);
  PUT_REAL(bits, 0, 2, sums.x);
  PUT_REAL(bits, 1, 2, sums.y);
  store_bytes(partial_at(OWN_GROUP), bits, 2 * REAL_SIZE, 2 * REAL_SIZE);
}
