#include "runtime/vulkan/context.hpp"

#include <vk_mem_alloc.h>

#include "generator/shader_compiler.hpp"
#include "runtime/vulkan/check.hpp"

namespace vktune {
namespace {

VmaAllocator create_allocator(VkInstance instance, VkPhysicalDevice physical, VkDevice device) {
  const VmaAllocatorCreateInfo info{.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
                                    .physicalDevice = physical,
                                    .device = device,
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
      allocator_(create_allocator(instance_.handle(), physical_->handle(), device()), vmaDestroyAllocator),
      pipeline_layout_(device()) {
  const VkPushConstantRange arguments{.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT, .size = kMaxArgumentBytes};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &arguments};
  check(vkCreatePipelineLayout(device(), &info, nullptr, pipeline_layout_.put()), "vkCreatePipelineLayout");
}

}  // namespace vktune
