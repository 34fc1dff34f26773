#pragma once

#include <vulkan/vulkan.h>

#include "generator/shader_compiler.hpp"
#include "runtime/vulkan/context.hpp"
#include "runtime/vulkan/handle.hpp"

namespace vktune {

/// Owns the compute pipeline of a shader variant. Any number of threads may create pipelines at once.
class Pipeline {
 public:
  /// Compiles through the disk caches. Throws CompileError, also for a shader beyond the device's limits.
  Pipeline(const Context& context, const ShaderVariant& variant);

  VkPipeline handle() const { return pipeline_.get(); }
  const ShaderInterface& interface() const { return interface_; }

 private:
  Handle<VkPipeline, vkDestroyPipeline> pipeline_;
  ShaderInterface interface_;
};

}  // namespace vktune
