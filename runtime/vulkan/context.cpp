#include "runtime/vulkan/context.hpp"

#include <vk_mem_alloc.h>

#include <mutex>

#include "generator/shader_compiler.hpp"
#include "runtime/vulkan/check.hpp"
#include "support/arithmetic.hpp"
#include "support/platform.hpp"

namespace vktune {
namespace {

/// A CPU driver's memory is the process's own. Lavapipe does not notice when the address space has run out: it hands
/// out the address -1, and its compiler aborts. So that is checked here, and some room is left to the compiler.
VKAPI_ATTR VkResult VKAPI_CALL allocate_in_process(VkDevice device, const VkMemoryAllocateInfo* info,
                                                   const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
  constexpr std::uint64_t kSpareBytes = 128 * kMiB;
  static std::mutex turn;
  const std::scoped_lock held(turn);
  if (!has_address_space(info->allocationSize + kSpareBytes)) return VK_ERROR_MEMORY_MAP_FAILED;
  return vkAllocateMemory(device, info, callbacks, memory);
}

VmaAllocator create_allocator(VkInstance instance, const PhysicalDevice& physical, VkDevice device) {
  const VmaVulkanFunctions functions{.vkAllocateMemory =
                                         physical.info().kind == DeviceKind::cpu ? allocate_in_process : nullptr};
  const VmaAllocatorCreateInfo info{.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
                                    .physicalDevice = physical.handle(),
                                    .device = device,
                                    .pVulkanFunctions = &functions,
                                    .instance = instance,
                                    .vulkanApiVersion = VK_API_VERSION_1_2};
  VmaAllocator allocator = nullptr;
  check(vmaCreateAllocator(&info, &allocator), "vmaCreateAllocator");
  return allocator;
}

}  // namespace

Context::Context(int index)
    : physical_(&instance_.device(index)),
      device_(physical_->create_device(), [](VkDevice device) { vkDestroyDevice(device, nullptr); }),
      allocator_(create_allocator(instance_.handle(), *physical_, device()), vmaDestroyAllocator),
      pipeline_layout_(device()) {
  const VkPushConstantRange arguments{.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT, .size = kMaxArgumentBytes};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &arguments};
  check(vkCreatePipelineLayout(device(), &info, nullptr, pipeline_layout_.put()), "vkCreatePipelineLayout");
}

}  // namespace vktune
