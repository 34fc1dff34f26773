#include "vktune/arguments.glsl"

layout(local_size_x = 1) in;

void main() {
  store_y(GROUP_INDEX, args.gain * load_table(uint(load_index(GROUP_INDEX))));
}
