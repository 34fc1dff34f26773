// What the verification kernels share.

#include "common/prelude.glsl"
#include "common/element.glsl"

layout(local_size_x = 128) in;

#define FOR_EACH_ELEMENT(i)                                                                      \
  for (uint i = (args.first_group + gl_WorkGroupID.x) * GROUP_ELEMENTS + gl_LocalInvocationID.x, \
            end = min(args.count, (i | GROUP_ELEMENTS - 1) + 1);                                  \
       i < end; i += 128)

// An input element, from a Distribution. random_input in runtime/verification/inspector.cpp is its twin.
uvec4 random_element(uint index, float centre, float radius, float share, float level, float step) {
  uint hash = index * 0x9e3779b1u;
  hash = (hash ^ hash >> 16) * 0x85ebca6bu;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
  const float value = float(int(hash ^ hash >> 16) >> 8 | 1) / 8388608;  // never 0, which would hide an outlier
  uvec4 element = uvec4(0);
  PUT_DATA(element, 0, 1, (abs(value) < share ? level : centre + radius * (step > 0 ? floor(value / step) * step : value)));
  return element;
}
