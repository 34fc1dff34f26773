// What candidates are compared with: a thread for each element.

#include "random/laws.glsl"

void main() {
  if (OWN_ITEM >= args.elements) return;
  Real4 is_kept;
  const Real4 given = Real4(HAS_SOURCE == 1 ? READ(SOURCE, args.source, OWN_ITEM) : 0);
  const Real value = draw_quad(OWN_ITEM / 4, given, is_kept)[int(OWN_ITEM % 4)];
  WRITE(TARGET, args.target, OWN_ITEM, value)
#if HAS_KEPT
  WRITE(KEPT, args.kept, OWN_ITEM, is_kept[int(OWN_ITEM % 4)])
#endif
}
