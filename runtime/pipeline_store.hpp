#pragma once

#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "runtime/vulkan/pipeline.hpp"

namespace vktune {

/// Compiles each shader variant once, however many threads ask for it.
class PipelineStore {
 public:
  explicit PipelineStore(const Context& context) : context_(&context) {}

  std::shared_ptr<const Pipeline> get(const ShaderVariant& variant);

  /// Destroys the pipelines that no executable holds, if there are more than `limit`. The device must be idle.
  void trim(std::size_t limit);

 private:
  const Context* context_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_future<std::shared_ptr<const Pipeline>>> pipelines_;
};

}  // namespace vktune
