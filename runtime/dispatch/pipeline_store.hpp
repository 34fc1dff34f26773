#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "runtime/vulkan/pipeline.hpp"

namespace vktune {

/// Compiles each shader variant once, however many threads ask for it.
class PipelineStore {
 public:
  explicit PipelineStore(const Context& context) : context_(&context) {}

  std::shared_ptr<const Pipeline> get(const ShaderVariant& variant);

  std::size_t size();

  /// Destroys the pipelines that nothing holds, if there are more than `limit`. The device must be idle.
  void trim(std::size_t limit);

 private:
  struct Entry {
    std::mutex compiling;
    std::optional<Pipeline> pipeline;  // empty after a failure, whose cause may pass, as a lack of memory does
  };

  std::shared_ptr<Entry> entry_of(const std::string& key);

  const Context* context_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace vktune
