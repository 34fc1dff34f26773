#include "runtime/vulkan/allocation.hpp"

#include <vk_mem_alloc.h>

#include "generator/plan.hpp"
#include "runtime/vulkan/check.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr VkExternalMemoryHandleTypeFlagBits kSharing = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;

VkBufferCreateInfo buffer_of(std::uint64_t bytes) {
  return {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
          .size = bytes,
          .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                   VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
}

std::uint64_t address_of(const Context& context, VkBuffer buffer) {
  const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer};
  return vkGetBufferDeviceAddress(context.device(), &info);
}

void require_sharing(const PhysicalDevice& device) {
  const VkPhysicalDeviceExternalBufferInfo wanted{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
                                                  .usage = buffer_of(1).usage,
                                                  .handleType = kSharing};
  VkExternalBufferProperties offered{.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
  vkGetPhysicalDeviceExternalBufferProperties(device.handle(), &wanted, &offered);
  constexpr VkFlags kBothWays = VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
  if (!device.offers(VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME) ||
      (offered.externalMemoryProperties.externalMemoryFeatures & kBothWays) != kBothWays)
    fail("the driver of {} cannot share memory between processes", device.info().identity.name);
}

}  // namespace

Allocation::Allocation(const Context& context, std::uint64_t bytes, MemoryUse use) : Allocation(context, bytes) {
  const VkBufferCreateInfo buffer = buffer_of(bytes);
  VmaAllocationCreateInfo memory{.usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST};
  // The pool divides device memory itself, and what it gives back must reach the driver. Spilling to host memory would
  // be a silent slowdown of a hundred times.
  if (use == MemoryUse::device) {
    memory = {.flags = VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT,
              .usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE,
              .requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  } else if (use == MemoryUse::visible_device) {
    memory = {.flags = VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT | VMA_ALLOCATION_CREATE_MAPPED_BIT,
              .requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
              .preferredFlags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT};
  } else if (use == MemoryUse::arguments) {
    memory.usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE;
    memory.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT;
  } else {
    memory.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT;
    memory.requiredFlags = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  }
  VmaAllocationInfo made{};
  const VkResult result = vmaCreateBufferWithAlignment(context_->allocator(), &buffer, &memory, kBufferAlignment,
                                                       &buffer_, &allocation_, &made);
  if (result != VK_SUCCESS) {
    // The allocator hides the driver's reason.
    const bool lacks_addresses = !has_address_space(bytes + (256 * kMiB));
    throw_vulkan_error(lacks_addresses ? VK_ERROR_MEMORY_MAP_FAILED : result,
                       "cannot allocate " + format_bytes(static_cast<double>(bytes)));
  }
  mapped_ = made.pMappedData;
  address_ = address_of(context, buffer_);
}

Allocation::Allocation(const Context& context, std::uint64_t bytes, std::optional<int> descriptor)
    : Allocation(context, bytes) {
  require_sharing(context.physical());
  VkBufferCreateInfo buffer = buffer_of(bytes);
  VkExternalMemoryBufferCreateInfo external{.sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                            .handleTypes = kSharing};
  chain(buffer, external);
  check(vkCreateBuffer(context.device(), &buffer, nullptr, &buffer_), "vkCreateBuffer");
  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(context.device(), buffer_, &needs);

  // An import must repeat the size and the type of the export, which the same steps give.
  VkMemoryAllocateInfo memory{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size};
  const VmaAllocationCreateInfo local{.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  check(vmaFindMemoryTypeIndex(context.allocator(), needs.memoryTypeBits, &local, &memory.memoryTypeIndex),
        "vmaFindMemoryTypeIndex");
  VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                  .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryDedicatedAllocateInfo dedicated{.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .buffer = buffer_};
  VkExportMemoryAllocateInfo exported{.sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, .handleTypes = kSharing};
  VkImportMemoryFdInfoKHR imported{.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, .handleType = kSharing};
  chain(memory, flags);
  chain(memory, dedicated);
  if (descriptor) {
    chain(memory, imported);
  } else {
    chain(memory, exported);
  }
  Descriptor given = descriptor ? Descriptor::copy_of(*descriptor) : Descriptor();
  imported.fd = given.get();
  check(vkAllocateMemory(context.device(), &memory, nullptr, shared_.put()),
        "cannot share " + format_bytes(static_cast<double>(bytes)));
  given.release();  // the driver has taken it
  check(vkBindBufferMemory(context.device(), buffer_, shared_.get(), 0), "vkBindBufferMemory");
  address_ = address_of(context, buffer_);
  if (descriptor) origin_ = Descriptor::copy_of(*descriptor);
}

int Allocation::share() const {
  if (origin_.get() >= 0) return Descriptor::copy_of(origin_.get()).release();
  const auto get = reinterpret_cast<PFN_vkGetMemoryFdKHR>(vkGetDeviceProcAddr(context_->device(), "vkGetMemoryFdKHR"));
  const VkMemoryGetFdInfoKHR info{
      .sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, .memory = shared_.get(), .handleType = kSharing};
  int descriptor = -1;
  check(get(context_->device(), &info, &descriptor), "vkGetMemoryFdKHR");
  return descriptor;
}

Allocation::~Allocation() {
  vmaDestroyBuffer(context_->allocator(), buffer_, allocation_);
}

void Allocation::read(void* target, std::uint64_t bytes, std::uint64_t offset) const {
  check(vmaCopyAllocationToMemory(context_->allocator(), allocation_, offset, target, bytes),
        "vmaCopyAllocationToMemory");
}

void Allocation::write(const void* source, std::uint64_t bytes, std::uint64_t offset) const {
  check(vmaCopyMemoryToAllocation(context_->allocator(), source, allocation_, offset, bytes),
        "vmaCopyMemoryToAllocation");
}

}  // namespace vktune
