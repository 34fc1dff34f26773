// `BEGIN_ARGUMENTS { ... } END_ARGUMENTS;` declares `args`. A block that outgrows the push constants is compiled with
// INDIRECT_ARGUMENTS: the runtime then puts it in memory, with the same layout, and pushes its address.

#ifdef INDIRECT_ARGUMENTS
#define BEGIN_ARGUMENTS layout(buffer_reference, buffer_reference_align = 16, std430) readonly buffer Arguments
#define END_ARGUMENTS ; layout(push_constant) uniform Pushed { Arguments args; }
#else
#define BEGIN_ARGUMENTS layout(push_constant) uniform Arguments
#define END_ARGUMENTS args
#endif

// Whether this pass applies the call's fused formula; see fusion.glsl. Partial sums wait for the pass that adds them.
#if HAS_FUSION && (IS_PRODUCER || !PARTIAL)
#define FUSES 1
#define FUSION_ARGUMENTS FUSION_MEMBERS
#else
#define FUSES 0
#define FUSION_ARGUMENTS
#endif
