#pragma once

#include <vulkan/vulkan.h>

#include <memory>
#include <string>
#include <vector>

#include "runtime/vulkan/physical_device.hpp"

namespace vktune {

/// Owns the VkInstance. With VKTUNE_VALIDATION=1 it loads the validation layer, whose first message aborts.
/// Its devices lack the features of VKTUNE_DISABLE.
class Instance {
 public:
  /// Throws Error, with advice, if there is no driver.
  Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  VkInstance handle() const { return instance_; }

  /// The usable devices, by index: GPUs first.
  const std::vector<std::unique_ptr<PhysicalDevice>>& devices() const { return devices_; }

  /// A line for each device that lacks the baseline.
  const std::vector<std::string>& unusable() const { return unusable_; }

  /// Throws InputError that lists what there is.
  const PhysicalDevice& device(int index) const;

 private:
  void find_devices();
  void destroy();

  VkInstance instance_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  std::vector<std::unique_ptr<PhysicalDevice>> devices_;
  std::vector<std::string> unusable_;
};

/// An instance function by name, for those that the loader does not export.
template <typename Function>
Function instance_function(VkInstance instance, const char* name) {
  return reinterpret_cast<Function>(vkGetInstanceProcAddr(instance, name));
}

}  // namespace vktune
