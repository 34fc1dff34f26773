// A formula that is fused into a kernel: after its results, or before its input. That tensor, the joint, is
// dense and is never stored. An offset in it finds the formula's other operands; see generator/fusion/fusion.hpp.
//
// The generator lists those as X(index, name in the formula, from_ or put_ macro, bytes of an element), and for an input
// also its alignment and its reach.

#ifndef STRIDE_SETS
#define STRIDE_SETS 1
#endif
#include "common/strides.glsl"
#include "common/element.glsl"
#include "math/all.glsl"

#define Places int[FUSION_INPUTS + 1]

Places places_of(int offset) {
  int index = offset;
  FUSION_WALK
  return Places(FUSION_PLACES 0);
}

uvec4 load_fused(const uint i, Address tensor, Places places[4], const uint count, const uint size, const uint alignment, const uint reach) {
  const bool is_one_run = count <= FUSION_RUN;
  if (reach == LIKE_JOINT || reach == ALONG_RUNS && is_one_run) return load_bytes(element_at(tensor, places[0][i], size), count * size, alignment);
  uvec4 chunk = uvec4(0);
  [[unroll]] for (uint e = 0; e < count; ++e) {
    const int place = reach == ONE_PER_RUN && is_one_run ? places[0][i] : places[e][i];
    put_bits(chunk, e, load_bytes(element_at(tensor, place, size), size, size).xy, size);
  }
  return chunk;
}

void store_fused(Address at, uvec4 chunk, int valid, const uint count, const uint size) {
  if (FUSION_HAS_TAIL == 0 || valid >= count) {
    store_bytes(at, chunk, count * size, 16);
  } else {
    [[unroll]] for (uint e = 0; e < count; ++e) {
      if (e < valid) store_bytes(advance(at, e, size), uvec4(get_bits(chunk, e, size), 0, 0), size, size);
    }
  }
}

// For up to four elements, from an offset that is a multiple of their count. Returns what a producer makes of them.
vec4 fuse(int offset, vec4 joint, const uint count, const bool stores) {
  const int last = args.fusion_elements - 1;
  Places places[4];
  [[unroll]] for (int e = 0; e < 4; ++e) places[e] = places_of(FUSION_HAS_TAIL == 1 ? min(offset + e, last) : offset + e);
  uvec4 operands[FUSION_INPUTS + 1], results[FUSION_OUTPUTS + 1];
#define LOAD_FUSED(i, name, from, size, alignment, reach) operands[i] = load_fused(i, args.fusion_inputs[i], places, count, size, alignment, reach);
#define READ_FUSED(i, name, from, size, alignment, reach) const Real name = Real(from(operands[i], (reach == ONE_PER_RUN && count <= FUSION_RUN ? 0 : e)));
#define WRITE_FUSED(i, name, put, size) put(results[i], e, count, name);
#define STORE_FUSED(i, name, put, size) if (stores) store_fused(element_at(args.fusion_outputs[i], offset, size), results[i], last + 1 - offset, count, size);
  FUSION_EACH_INPUT(LOAD_FUSED)
  [[unroll]] for (uint i = 0; i < FUSION_OUTPUTS; ++i) results[i] = uvec4(0);
  [[unroll]] for (uint e = 0; e < count; ++e) {
    FUSION_EACH_INPUT(READ_FUSED)
    FUSION_FORMULA
    FUSION_EACH_OUTPUT(WRITE_FUSED)
  }
  FUSION_EACH_OUTPUT(STORE_FUSED)
  return joint;
}
