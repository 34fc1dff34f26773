#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <vector>

#include "runtime/vulkan/context.hpp"
#include "runtime/vulkan/handle.hpp"

namespace vktune {

/// Owns a pool of GPU timestamps, each written once.
class Timestamps {
 public:
  /// Throws Error if the queue has no timestamps.
  Timestamps(const Context& context, std::uint32_t capacity);

  void write_next(VkCommandBuffer commands);

  /// The nanoseconds from each timestamp to the next. The commands must have finished.
  std::vector<double> intervals() const;

 private:
  const Context* context_;
  Handle<VkQueryPool, vkDestroyQueryPool> pool_;
  std::uint32_t capacity_;
  std::uint32_t written_ = 0;
};

}  // namespace vktune
