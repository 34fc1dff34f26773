// Copies a few words to the host's memory, each in one store with a serial number. A host that sees the number has the
// word, so it need not wait for the queue.

#include "common/prelude.glsl"
#include "common/address.glsl"

layout(local_size_x = WORDS) in;

layout(push_constant) uniform Arguments {
  Address source, mailbox;
  uint words, serial;
} args;

void main() {
  const uint word = gl_LocalInvocationID.x;
  if (word < args.words) Store8(args.mailbox).at[word] = uvec2(Load4(align_down(args.source, 4)).at[word], args.serial);
}
