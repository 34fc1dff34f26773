// Copies a few words to the host's memory, which the host has zeroed, so that it need not wait for the queue.
// Vulkan does not promise that a store arrives whole. So each byte carries four bits of a word, and a mark of arrival.

#include "common/prelude.glsl"
#include "common/address.glsl"

layout(local_size_x = WORDS) in;

layout(push_constant) uniform Arguments {
  Address source, mailbox;
  uint words;
} args;

void main() {
  const uint word = gl_LocalInvocationID.x;
  if (word >= args.words) return;
  const uint bits = Load4(align_down(args.source, 4)).at[word];
  Store8(args.mailbox).at[word] = uvec2(bits, bits >> 4) | 0xf0f0f0f0u;
}
