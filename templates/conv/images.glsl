// Offsets in the dense images and weights. It comes after the arguments, which hold GEOMETRY.

// Counts of positions fit 32 bits even where offsets do not.
int take(inout int index, int size, int reciprocal) {
  Index rest = index;
  const int position = int(peel(rest, size, reciprocal));
  index = int(rest);
  return position;
}

// Leaves the image's number in `index`.
ivec3 take_position(inout int index) {
  ivec3 position = ivec3(0);
  position.x = take(index, args.grid_x, args.grid_x_reciprocal);
  position.y = take(index, args.grid_y, args.grid_y_reciprocal);
#if RANK == 3
  position.z = take(index, args.grid_z, args.grid_z_reciprocal);
#endif
  return position;
}

// Linear in each of image, channel and position, so the offsets of parts add up.
Index image_offset(ivec3 size, int channels, int image, int channel, ivec3 position) {
  const Index plane = size.x * size.y * size.z, pixel = (Index(position.z) * size.y + position.y) * size.x + position.x;
  return CHANNELS_LAST == 1 ? (image * plane + pixel) * channels + channel : (Index(image) * channels + channel) * plane + pixel;
}
Index source_offset(int image, int channel, ivec3 position) {
  return image_offset(SIZE_OF(source), args.groups * args.depth, image, channel, position);
}
Index target_offset(int image, int channel, ivec3 position) {
  return image_offset(SIZE_OF(target), args.groups * args.width, image, channel, position);
}

// Likewise linear. The channels count within the group.
Index weight_offset(int group, int target_channel, int source_channel, ivec3 tap, const bool channels_last) {
  const int outputs = PASS == BACKWARD_DATA ? args.depth : args.width, inputs = PASS == BACKWARD_DATA ? args.width : args.depth;
  const int out_channel = PASS == BACKWARD_DATA ? source_channel : target_channel, in_channel = PASS == BACKWARD_DATA ? target_channel : source_channel;
  const int flat_tap = (tap.z * KERNEL_Y + tap.y) * KERNEL_X + tap.x;
  return Index(group * outputs + out_channel) * (kTaps * inputs) + (channels_last ? flat_tap * inputs + in_channel : in_channel * kTaps + flat_tap);
}

ivec3 unflatten(int index, const ivec3 size) {
  const uvec3 sizes = uvec3(size);
  return ivec3(uint(index) % sizes.x, uint(index) / sizes.x % sizes.y, uint(index) / (sizes.x * sizes.y));
}

bool is_inside(ivec3 position, ivec3 size) {
#if RANK == 3
  return all(lessThan(uvec3(position), uvec3(size)));
#else
  return all(lessThan(uvec2(position), uvec2(size)));
#endif
}
