#include "runtime/vulkan/allocation.hpp"

#include <vk_mem_alloc.h>

#include "generator/plan.hpp"
#include "runtime/vulkan/check.hpp"
#include "support/arithmetic.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

// Many GPUs show the host only 256 MiB of their memory.
constexpr std::uint64_t kMostMappedBytes = 128 * kKiB;

}  // namespace

Allocation::Allocation(const Context& context, std::uint64_t bytes, MemoryUse use)
    : allocator_(context.allocator()), size_(bytes) {
  const VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = bytes,
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                           VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  VmaAllocationCreateInfo memory{.usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST};
  if (use == MemoryUse::device) {
    // Spilling to host memory would be a silent slowdown of a hundred times.
    memory = {.usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE, .requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
    if (bytes <= kMostMappedBytes) {
      memory = {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT,
                .requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                .preferredFlags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT};
    }
  } else if (use != MemoryUse::download) {
    if (use == MemoryUse::arguments) memory.usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE;
    memory.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT;
  } else {
    memory.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT;
    memory.requiredFlags = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  }
  VmaAllocationInfo made{};
  const VkResult result =
      vmaCreateBufferWithAlignment(allocator_, &buffer, &memory, kBufferAlignment, &buffer_, &allocation_, &made);
  if (result != VK_SUCCESS) {
    // The allocator hides the driver's reason.
    const bool lacks_addresses = !has_address_space(bytes + (256 * kMiB));
    throw_vulkan_error(lacks_addresses ? VK_ERROR_MEMORY_MAP_FAILED : result,
                       "cannot allocate " + format_bytes(static_cast<double>(bytes)));
  }
  mapped_ = made.pMappedData;
  const VkBufferDeviceAddressInfo address{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer_};
  address_ = vkGetBufferDeviceAddress(context.device(), &address);
}

Allocation::~Allocation() {
  vmaDestroyBuffer(allocator_, buffer_, allocation_);
}

void Allocation::read(void* target, std::uint64_t bytes, std::uint64_t offset) const {
  check(vmaCopyAllocationToMemory(allocator_, allocation_, offset, target, bytes), "vmaCopyAllocationToMemory");
}

void Allocation::write(const void* source, std::uint64_t bytes, std::uint64_t offset) const {
  check(vmaCopyMemoryToAllocation(allocator_, source, allocation_, offset, bytes), "vmaCopyMemoryToAllocation");
}

}  // namespace vktune
