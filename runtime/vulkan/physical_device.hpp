#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "generator/device_info.hpp"
#include "runtime/vulkan/driver_faults.hpp"

namespace vktune {

/// What a device offers. The instance owns the handle.
class PhysicalDevice {
 public:
  /// Throws Error if it lacks the baseline: Vulkan 1.2, buffer addresses, timeline semaphores and a compute queue.
  PhysicalDevice(VkInstance instance, VkPhysicalDevice handle);

  VkPhysicalDevice handle() const { return handle_; }
  const DeviceInfo& info() const { return info_; }
  std::uint32_t queue_family() const { return queue_family_; }
  std::uint32_t timestamp_bits() const { return timestamp_bits_; }
  double timestamp_period_ns() const { return properties_.limits.timestampPeriod; }

  /// Acts as if it lacked these features. Its results are then stored apart, as another driver's are.
  void disable(const std::vector<std::string>& features);

  /// What this process may still allocate, if the driver tells.
  std::optional<std::uint64_t> free_memory_bytes() const;

  /// Changes whenever the driver's pipeline-cache data does.
  std::string pipeline_cache_id() const;

  /// A logical device with one queue and the features of `info`. The caller owns it.
  VkDevice create_device() const;

  /// Without it, a device with `fixed_subgroups` has only one size, and a pipeline asks for full subgroups alone.
  bool can_require_subgroup_size() const { return can_require_subgroup_size_; }

  bool offers(const char* extension) const { return extensions_.contains(extension); }

 private:
  void find_queue();
  void read_features();
  void read_properties();
  void read_memory();
  void read_matrices(VkInstance instance);
  void read_tensors(VkInstance instance);
  bool can_compile(const char* device_extension, const char* glsl_extension, bool in_headers);

  VkPhysicalDevice handle_;
  VkPhysicalDeviceProperties properties_{};
  std::set<std::string> extensions_;
  std::uint32_t queue_family_ = 0;
  std::uint32_t timestamp_bits_ = 0;
  DriverFacts driver_;
  bool can_require_subgroup_size_ = false;
  bool has_int8_ = false;
  bool has_memory_model_ = false;
  bool has_device_scope_ = false;
  DeviceInfo info_;
};

}  // namespace vktune
