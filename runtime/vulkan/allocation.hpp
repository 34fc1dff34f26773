#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <optional>

#include "runtime/vulkan/context.hpp"
#include "support/platform.hpp"

struct VmaAllocation_T;

namespace vktune {

/// `visible_device` memory is mapped if the host can see it. `staging` is cached host memory. `arguments` are written
/// by the host and read by shaders.
enum class MemoryUse : std::uint8_t { device, visible_device, staging, arguments };

/// Owns a VkBuffer and its memory. Destroy it only when the device has finished with it.
class Allocation {
 public:
  /// Throws OutOfMemoryError.
  Allocation(const Context& context, std::uint64_t bytes, MemoryUse use);

  /// Device memory that processes can share: new, or that of a file descriptor, which stays the caller's.
  Allocation(const Context& context, std::uint64_t bytes, std::optional<int> descriptor);

  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  VkBuffer buffer() const { return buffer_; }
  std::uint64_t address() const { return address_; }
  std::uint64_t size() const { return size_; }

  /// For all but device memory.
  void write(const void* source, std::uint64_t bytes, std::uint64_t offset = 0) const;

  /// For memory that is mapped.
  void read(void* target, std::uint64_t bytes, std::uint64_t offset) const;

  /// `staging` memory is mapped and coherent.
  void* mapped() const { return mapped_; }

  bool is_shared() const { return shared_.get() != VK_NULL_HANDLE; }

  /// A new file descriptor for shared memory.
  int share() const;

 private:
  Allocation(const Context& context, std::uint64_t bytes)
      : context_(&context), shared_(context.device()), size_(bytes) {}

  const Context* context_;
  Handle<VkDeviceMemory, vkFreeMemory> shared_;  // the allocator has all other memory
  Descriptor origin_;                            // of imported memory, which Vulkan cannot export again
  VmaAllocation_T* allocation_ = nullptr;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  void* mapped_ = nullptr;
  std::uint64_t address_ = 0;
  std::uint64_t size_;
};

/// A part of an allocation.
struct Region {
  const Allocation* allocation = nullptr;
  std::uint64_t offset = 0;

  std::uint64_t address() const { return allocation->address() + offset; }
};

}  // namespace vktune
