#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <memory>
#include <mutex>

#include "runtime/vulkan/handle.hpp"
#include "runtime/vulkan/instance.hpp"

struct VmaAllocator_T;

namespace vktune {

/// An open device. It owns the instance, the VkDevice, the allocator and the one pipeline layout, and must outlive
/// all that is made from it.
class Context {
 public:
  explicit Context(int index);

  const PhysicalDevice& physical() const { return *physical_; }
  const DeviceInfo& info() const { return physical_->info(); }
  VkDevice device() const { return device_.get(); }
  VmaAllocator_T* allocator() const { return allocator_.get(); }
  VkPipelineLayout pipeline_layout() const { return pipeline_layout_.get(); }

  /// Streams share the one queue, and take turns with it.
  std::unique_lock<std::mutex> lock_queue() const { return std::unique_lock(queue_mutex_); }

 private:
  Instance instance_;
  const PhysicalDevice* physical_;
  std::unique_ptr<VkDevice_T, void (*)(VkDevice)> device_;
  std::unique_ptr<VmaAllocator_T, void (*)(VmaAllocator_T*)> allocator_;
  Handle<VkPipelineLayout, vkDestroyPipelineLayout> pipeline_layout_;
  mutable std::mutex queue_mutex_;
};

}  // namespace vktune
