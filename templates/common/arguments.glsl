// `BEGIN_ARGUMENTS { ... } END_ARGUMENTS;` declares `args`. A block that outgrows the push constants is compiled with
// INDIRECT_ARGUMENTS: the runtime then puts it in memory, with the same layout, and pushes its address.

#ifdef INDIRECT_ARGUMENTS
#define BEGIN_ARGUMENTS layout(buffer_reference, buffer_reference_align = 16, std430) readonly buffer Arguments
#define END_ARGUMENTS ; layout(push_constant) uniform Pushed { Arguments args; }
#else
#define BEGIN_ARGUMENTS layout(push_constant) uniform Arguments
#define END_ARGUMENTS args
#endif
