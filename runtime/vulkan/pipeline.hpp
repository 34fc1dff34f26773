#pragma once

#include <vulkan/vulkan.h>

#include <map>
#include <string>

#include "generator/shader_compiler.hpp"
#include "generator/statistics.hpp"
#include "runtime/vulkan/context.hpp"
#include "runtime/vulkan/handle.hpp"

namespace vktune {

/// Owns the compute pipeline of a shader variant. Any number of threads may create pipelines at once.
class Pipeline {
 public:
  /// Compiles through the disk caches. Throws CompileError, also for a shader that asks for more than it can be given.
  Pipeline(const Context& context, const ShaderVariant& variant);

  VkPipeline handle() const { return pipeline_.get(); }
  const ShaderInterface& interface() const { return interface_; }

  /// As `count_grid_reads` gives them.
  const std::map<std::string, int>& grid_reads() const { return grid_reads_; }

  /// The same for all pipelines that the driver made from the same input.
  const std::string& fingerprint() const { return fingerprint_; }

  const Statistics& statistics() const { return statistics_; }

  /// From the GLSL to the driver's code, or from the caches.
  double compile_seconds() const { return compile_seconds_; }

 private:
  Handle<VkPipeline, vkDestroyPipeline> pipeline_;
  ShaderInterface interface_;
  std::map<std::string, int> grid_reads_;
  std::string fingerprint_;
  Statistics statistics_;
  double compile_seconds_ = 0;
};

}  // namespace vktune
