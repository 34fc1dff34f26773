// Preloaded into a worker, it makes the driver fail in ways that no shader can ask for. The toy template picks a fault
// by its number of workgroups.

#include <dlfcn.h>
#include <vulkan/vulkan.h>

#include <cstdlib>

namespace {

bool is_lost = false;
int late_crash_runs = 0;

template <typename Function>
Function original(const char* name) {
  return reinterpret_cast<Function>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
void vkCmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  is_lost = is_lost || x == 118;
  if (x == 119 && ++late_crash_runs > 1) std::abort();
  original<PFN_vkCmdDispatch>("vkCmdDispatch")(commands, x, y, z);
}

VkResult vkWaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
  const VkResult result = original<PFN_vkWaitSemaphores>("vkWaitSemaphores")(device, info, timeout);
  return is_lost ? VK_ERROR_DEVICE_LOST : result;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
