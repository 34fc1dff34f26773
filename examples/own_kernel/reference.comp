#include "vktune/arguments.glsl"

layout(local_size_x = 1) in;

void main() {
  const uint start = GROUP_INDEX * args.columns;
  float sum = 0;
  for (uint i = start; i < start + args.columns; ++i) sum += load_x(i) * load_x(i);
  for (uint i = start; i < start + args.columns; ++i) store_y(i, args.norm * load_x(i) / max(sqrt(sum), 1e-12));
}
