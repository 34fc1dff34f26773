// The window of the source that a thread's tile of the target depends on, for the direct kernels.
// In BACKWARD_DATA a tile is whole strides long, so that it is known at compile time which taps reach which pixel.

const ivec2 kTile = ivec2(TILE_X, TILE_Y) * (PASS == BACKWARD_DATA ? kStride.xy : ivec2(1));
const ivec2 kReach = (kKernel.xy - 1) * kDilation.xy;
const ivec2 kBefore = PASS == BACKWARD_DATA ? kReach / kStride.xy + 1 : ivec2(0);  // keeps the quotients below positive
const ivec2 kWindow = PASS == BACKWARD_DATA ? (kTile - 1 + kPadding.xy % kStride.xy) / kStride.xy + kBefore + 1 : (kTile - 1) * kStride.xy + kReach + 1;

// Where in the window a tap of a pixel falls, or -1 if it falls between two of the source's.
ivec2 window_place(ivec2 pixel, ivec2 tap) {
  if (PASS != BACKWARD_DATA) return pixel * kStride.xy + tap * kDilation.xy;
  const ivec2 distance = pixel + kPadding.xy % kStride.xy + kBefore * kStride.xy - tap * kDilation.xy;
  return distance % kStride.xy == ivec2(0) ? distance / kStride.xy : ivec2(-1);
}

// The compiler drops those that no tap falls on.
uvec4 window[kWindow.y][kWindow.x];

// `tile` is a position on the grid, and each chunk has `count` channels.
void load_window(int image, int channel, ivec3 tile, int tap_z, const uint count) {
  const ivec2 corner = PASS == BACKWARD_DATA ? tile.xy * ivec2(TILE_X, TILE_Y) + kPadding.xy / kStride.xy - kBefore : tile.xy * kTile * kStride.xy - kPadding.xy;
  const int distance = tile.z + PADDING_Z - tap_z * DILATION_Z;
  const int z = PASS != BACKWARD_DATA ? tile.z * STRIDE_Z + tap_z * DILATION_Z - PADDING_Z : abs(distance) % STRIDE_Z == 0 ? distance / STRIDE_Z : -1;
  const Address first = element_at(args.source, source_offset(image, channel, ivec3(corner, z)), BYTES);
  [[unroll]] for (int y = 0; y < kWindow.y; ++y) {
    const Address row = element_at(first, source_offset(0, 0, ivec3(0, y, 0)), BYTES);
    [[unroll]] for (int x = 0; x < kWindow.x; ++x) {
      window[y][x] = uvec4(0);
      if (is_inside(ivec3(corner + ivec2(x, y), z), SIZE_OF(source))) {
        window[y][x] = load_bytes(element_at(row, source_offset(0, 0, ivec3(x, 0, 0)), BYTES), count * BYTES, 16);
      }
    }
  }
}
