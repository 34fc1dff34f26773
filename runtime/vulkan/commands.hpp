#pragma once

// What a stream and a recording share.

#include <vulkan/vulkan.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/dispatch/hazard_tracker.hpp"
#include "runtime/vulkan/allocation.hpp"
#include "runtime/vulkan/context.hpp"
#include "runtime/vulkan/handle.hpp"

namespace vktune {

/// Takes dispatches, and orders those whose accesses conflict.
class DispatchSink {
 public:
  virtual void dispatch(VkPipeline pipeline, std::span<const std::byte> arguments, std::uint32_t groups,
                        std::span<const Access> accesses, double seconds) = 0;

  /// Keeps a copy of the arguments for as long as the next dispatch needs it.
  virtual Region stash(std::span<const std::byte> arguments) = 0;

 protected:
  ~DispatchSink() = default;
};

/// A command buffer with a pool of its own, and the memory of the arguments that outgrow its push constants.
class CommandBuffer {
 public:
  CommandBuffer(const Context& context, VkCommandBufferLevel level);

  VkCommandBuffer handle() const { return commands_; }

  /// A primary one runs once. A secondary one may be in any number of submits at a time.
  void begin();
  void end();

  /// It must not be running.
  void reset();

  void dispatch(VkPipeline pipeline, std::span<const std::byte> arguments, std::uint32_t groups);
  void execute(const CommandBuffer& secondary);
  Region stash(std::span<const std::byte> arguments);

  /// Makes what the stages `from` have written visible to the stage `to`.
  void barrier(VkPipelineStageFlags from, VkPipelineStageFlags to);

 private:
  const Context* context_;
  VkCommandBufferLevel level_;
  Handle<VkCommandPool, vkDestroyCommandPool> pool_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkPipeline bound_ = VK_NULL_HANDLE;
  std::vector<std::unique_ptr<Allocation>> argument_blocks_;
  std::uint64_t argument_bytes_ = 0;  // in use, of the last block
};

}  // namespace vktune
