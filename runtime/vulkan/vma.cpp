// Vulkan Memory Allocator's implementation. The build hides its symbols, so that a program may have its own copy.

#define VMA_IMPLEMENTATION
#include <vk_mem_alloc.h>
