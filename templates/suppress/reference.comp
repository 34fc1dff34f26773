// What candidates are compared with. Each turn decides one box, and if that is kept, a thread for each later one asks
// whether it is covered.

#define OWN_ARGUMENTS int turns
#include "suppress/boxes.glsl"

void main() {
  const int own = int(OWN_ITEM);
  if (own < args.turn || own >= args.turns) return;
  if (args.turn == 0) {
    Words(args.is_beaten).at[own] = 0;
    write_long(args.kept, own, uvec2(-1));
  } else if (Words(args.is_beaten).at[args.turn] != 0) {
    return;
  }
  const uvec2 position = read_long(args.order, args.turn);
  if (own == args.turn) {
    const int count = kept_so_far();
    write_long(args.kept, count, position);
    write_long(args.kept_count, 0, uvec2(count + 1, 0));
  } else if (covers(box_at(position), box_at(read_long(args.order, own)))) {
    Words(args.is_beaten).at[own] = 1;
  }
}
