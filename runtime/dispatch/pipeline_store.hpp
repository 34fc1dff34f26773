#pragma once

#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "runtime/vulkan/pipeline.hpp"
#include "support/background_queue.hpp"

namespace vktune {

/// Compiles each shader variant once, on a thread for each core, however many threads ask for it.
class PipelineStore {
 public:
  using Place = BackgroundQueue::Place;

  explicit PipelineStore(const Context& context) : context_(&context) {}

  /// Starts to compile it, unless that has begun. Null until it has compiled.
  std::shared_ptr<const Pipeline> request(const ShaderVariant& variant, Place place = Place::last);

  /// Waits for it. Throws CompileError.
  std::shared_ptr<const Pipeline> get(const ShaderVariant& variant);

  std::size_t size();
  std::size_t unfinished() { return compilers_.unfinished(); }

  /// Destroys the pipelines that nothing holds, if there are more than `limit`. The device must be idle.
  void trim(std::size_t limit);

 private:
  using Entry = std::shared_future<std::shared_ptr<const Pipeline>>;

  std::shared_ptr<const Entry> entry_of(const ShaderVariant& variant, Place place);

  const Context* context_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const Entry>> entries_;
  BackgroundQueue compilers_{1};
};

}  // namespace vktune
