#pragma once

#include <vulkan/vulkan.h>

#include <utility>

namespace vktune {

/// Owns a child of a VkDevice. The device must outlive it.
template <typename Type, auto kDestroy>
class Handle {
 public:
  explicit Handle(VkDevice device) : device_(device) {}
  Handle(Handle&& other) noexcept : device_(other.device_), handle_(std::exchange(other.handle_, VK_NULL_HANDLE)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle() { kDestroy(device_, handle_, nullptr); }

  Type get() const { return handle_; }

  /// For the call that creates it.
  Type* put() { return &handle_; }

 private:
  VkDevice device_;
  Type handle_ = VK_NULL_HANDLE;
};

}  // namespace vktune
