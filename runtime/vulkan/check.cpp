#include "runtime/vulkan/check.hpp"

#include "support/fail.hpp"

namespace vktune {

void throw_vulkan_error(VkResult result, std::string_view call) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      fail<OutOfMemoryError>("{}: out of host memory", call);
    case VK_ERROR_MEMORY_MAP_FAILED:
      fail<OutOfMemoryError>("{}: out of address space; see `ulimit -v`", call);
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      fail<OutOfMemoryError>("{}: out of device memory", call);
    case VK_ERROR_DEVICE_LOST:
      fail<DeviceLostError>("{}: the device was lost", call);
    case VK_ERROR_INITIALIZATION_FAILED:
      fail("{}: the driver failed to initialise (VK_ERROR_INITIALIZATION_FAILED)", call);
    default:
      fail("{} failed with VkResult {}", call, static_cast<int>(result));
  }
}

}  // namespace vktune
