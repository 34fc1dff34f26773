#include "runtime/vulkan/commands.hpp"

#include <algorithm>

#include "runtime/vulkan/check.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

VkAccessFlags writes_of(VkPipelineStageFlags stages) {
  const VkAccessFlags of_copies = (stages & VK_PIPELINE_STAGE_TRANSFER_BIT) == 0 ? 0 : VK_ACCESS_TRANSFER_WRITE_BIT;
  return (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) == 0 ? of_copies : of_copies | VK_ACCESS_SHADER_WRITE_BIT;
}

VkAccessFlags accesses_of(VkPipelineStageFlags stage) {
  if (stage == VK_PIPELINE_STAGE_HOST_BIT) return VK_ACCESS_HOST_READ_BIT;
  return writes_of(stage) |
         (stage == VK_PIPELINE_STAGE_TRANSFER_BIT ? VK_ACCESS_TRANSFER_READ_BIT : VK_ACCESS_SHADER_READ_BIT);
}

}  // namespace

CommandBuffer::CommandBuffer(const Context& context, VkCommandBufferLevel level)
    : context_(&context), level_(level), pool_(context.device()) {
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = context.physical().queue_family()};
  check(vkCreateCommandPool(context.device(), &pool, nullptr, pool_.put()), "vkCreateCommandPool");
  const VkCommandBufferAllocateInfo buffer{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = pool_.get(),
                                           .level = level,
                                           .commandBufferCount = 1};
  check(vkAllocateCommandBuffers(context.device(), &buffer, &commands_), "vkAllocateCommandBuffers");
}

void CommandBuffer::begin() {
  const bool is_primary = level_ == VK_COMMAND_BUFFER_LEVEL_PRIMARY;
  const VkCommandBufferInheritanceInfo inherited{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  const VkCommandBufferBeginInfo begin{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
      .flags = is_primary ? VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT : VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
      .pInheritanceInfo = is_primary ? nullptr : &inherited};
  check(vkBeginCommandBuffer(commands_, &begin), "vkBeginCommandBuffer");
  bound_ = VK_NULL_HANDLE;
}

void CommandBuffer::end() {
  check(vkEndCommandBuffer(commands_), "vkEndCommandBuffer");
}

void CommandBuffer::reset() {
  check(vkResetCommandPool(context_->device(), pool_.get(), 0), "vkResetCommandPool");
  if (!argument_blocks_.empty()) argument_blocks_.erase(argument_blocks_.begin(), argument_blocks_.end() - 1);
  argument_bytes_ = 0;
}

void CommandBuffer::dispatch(VkPipeline pipeline, std::span<const std::byte> arguments, std::uint32_t groups) {
  if (std::exchange(bound_, pipeline) != pipeline)
    vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  if (!arguments.empty()) {
    vkCmdPushConstants(commands_, context_->pipeline_layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                       static_cast<std::uint32_t>(arguments.size()), arguments.data());
  }
  vkCmdDispatch(commands_, groups, 1, 1);
}

void CommandBuffer::execute(const CommandBuffer& secondary) {
  vkCmdExecuteCommands(commands_, 1, &secondary.commands_);
  bound_ = VK_NULL_HANDLE;
}

Region CommandBuffer::stash(std::span<const std::byte> arguments) {
  if (argument_blocks_.empty() || argument_bytes_ + arguments.size() > argument_blocks_.back()->size()) {
    // There are few primary buffers, but may be thousands of secondary ones.
    const std::uint64_t usual = (level_ == VK_COMMAND_BUFFER_LEVEL_PRIMARY ? 256 : 8) * kKiB;
    argument_blocks_.push_back(
        std::make_unique<Allocation>(*context_, std::max(usual, arguments.size()), MemoryUse::arguments));
    argument_bytes_ = 0;
  }
  const Region region{.allocation = argument_blocks_.back().get(), .offset = argument_bytes_};
  region.allocation->write(arguments.data(), arguments.size(), region.offset);
  argument_bytes_ += round_up<std::uint64_t>(arguments.size(), 16);
  return region;
}

void CommandBuffer::barrier(VkPipelineStageFlags from, VkPipelineStageFlags to) {
  const VkMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = writes_of(from), .dstAccessMask = accesses_of(to)};
  vkCmdPipelineBarrier(commands_, from, to, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace vktune
