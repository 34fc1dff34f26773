// Rewrites an OPERAND as fragments of bf16 terms: [stack][block of channels][position][term], with zeros wherever the
// tensor has nothing. The source gives its patches and the target its bands. The slices of the weights are the
// target's channels, and their positions the taps.
//
//   workgroup   PACK_RUN consecutive positions of one stack and one block
//   thread      quads of channels, in the order in which its neighbours read neighbouring memory

#include "conv/sliced_geometry.glsl"
#include "common/matrix_types.glsl"

layout(local_size_x = THREADS) in;

BEGIN_ARGUMENTS {
  Address tensor, fragments, zeros;
  int channels;
  uint blocks, runs, first_group;
  GEOMETRY
  SLICING
} END_ARGUMENTS;

// K runs along the slices in the weights' gradient, and otherwise along the channels.
#define K_CONTIGUOUS int(PASS != BACKWARD_WEIGHT)
const uint kLines = IS_B == 1 ? FN : FM;
const uint kSlices = K_CONTIGUOUS == 1 ? kLines : FK, kChannels = K_CONTIGUOUS == 1 ? FK : kLines;
const uint kPitch = kChannels / 8, kPlane = kSlices * kPitch + 1;  // in chunks; the odd one spreads positions over the banks
shared uvec4 staged[TERMS * PACK_RUN * kPlane];

#ifndef INTERFACE_ONLY
#include "conv/slices.glsl"
#include "gemm/fragment.glsl"
#include "gemm/packed_fragment.glsl"
#include "gemm/terms.glsl"

#if IS_B
#define Fragment FragmentB
#else
#define Fragment FragmentA
#endif
#include "gemm/store_fragment.glsl"

const uint kQuads = kChannels / 4, kItems = kSlices * PACK_RUN * kQuads;

// A slice, a position and a quad of the workgroup's.
uvec3 item_place(uint item) {
  if (CHANNELS_LAST == 0) return unflatten(int(item), ivec3(PACK_RUN, kSlices, kQuads)).yxz;
  if (OPERAND == WEIGHTS && PASS == BACKWARD_DATA) return unflatten(int(item), ivec3(kSlices, PACK_RUN, kQuads));
  return unflatten(int(item), ivec3(kQuads, kSlices, PACK_RUN)).yzx;
}

ivec3 extent() { return OPERAND == SOURCE ? SIZE_OF(patch) : OPERAND == TARGET ? SIZE_OF(grid) : kKernel; }

Index offset_of(int image, int channel, ivec3 position) {
  if (OPERAND == WEIGHTS) return weight_offset(0, image, channel, position, CHANNELS_LAST == 1);
  return OPERAND == SOURCE ? source_offset(image, channel, position) : target_offset(image, channel, position);
}

vec4 load_quad(int slice, int place, int channel) {
  ivec3 position = unflatten(place, extent());
  if (OPERAND == SOURCE) position += take_band(slice) * kSpacing - kBefore;
  if (OPERAND == TARGET) position += take_band(slice);
  const ivec3 size = OPERAND == SOURCE ? SIZE_OF(source) : OPERAND == TARGET ? SIZE_OF(target) : kKernel;
  const bool exists = all(bvec3(slice < (OPERAND == WEIGHTS ? args.width : args.images), place < volume_of(extent()), is_inside(position, size)));
  uvec4 bits;
  [[unroll]] for (int i = 0; i < 4; i += PIECE) {
    const Address at = element_at(args.tensor, offset_of(slice, channel + i, position), 4);
    const uvec4 piece = load_bytes(exists && channel + i < args.channels ? at : args.zeros, 4 * PIECE, 16);
    [[unroll]] for (int j = 0; j < PIECE; ++j) bits[i + j] = piece[j];
  }
  return uintBitsToFloat(bits);
}

void stage_quad(uvec3 place, vec4 rest) {
  [[unroll]] for (uint term = 0; term < TERMS; ++term) {
    const uvec2 bits = take_term(rest, term);
    const uint at = (term * PACK_RUN + place.y) * kPlane + place.x * kPitch + place.z / 2;
    staged[at][place.z % 2 * 2] = bits.x;
    staged[at][place.z % 2 * 2 + 1] = bits.y;
  }
}

void main() {
  const int id = int(args.first_group + gl_WorkGroupID.x);
  const uvec3 group = CHANNELS_LAST == 1 ? unflatten(id, ivec3(args.blocks, args.runs, 1)) : unflatten(id, ivec3(args.runs, args.blocks, 1)).yxz;
  const uint block = group.x, first = group.y * PACK_RUN, stack = group.z, volume = volume_of(extent());

  vec4 quads[CEIL_DIV(kItems, THREADS)];
  [[unroll]] for (uint i = 0; i < CEIL_DIV(kItems, THREADS); ++i) {
    const uvec3 place = item_place(min(gl_LocalInvocationID.x + i * THREADS, kItems - 1));
    quads[i] = load_quad(int(stack * kSlices + place.x), int(first + place.y), int(block * kChannels + 4 * place.z));
  }
  [[unroll]] for (uint i = 0; i < CEIL_DIV(kItems, THREADS); ++i) {
    const uint item = gl_LocalInvocationID.x + i * THREADS;
    if (item < kItems) stage_quad(item_place(item), quads[i] * kTermScale);
  }
  barrier();

  for (uint i = gl_SubgroupID; i < min(PACK_RUN, volume - first); i += THREADS / SUBGROUP) {
    const Address at = advance(args.fragments, (stack * args.blocks + block) * volume + first + i, TERMS * FRAGMENT_BYTES(kLines));
    [[unroll]] for (uint term = 0; term < TERMS; ++term) {
      Fragment fragment;
      coopMatLoad(fragment, staged, (term * PACK_RUN + i) * kPlane, kPitch, STORED_AS(int(K_CONTIGUOUS == IS_B)));
      store_fragment(advance(at, term, FRAGMENT_BYTES(kLines)), fragment);
    }
  }
}
#endif
