#include "runtime/pipeline_store.hpp"

#include <chrono>

namespace vktune {

std::shared_ptr<const Pipeline> PipelineStore::get(const ShaderVariant& variant) {
  const std::string key = variant.key();
  std::promise<std::shared_ptr<const Pipeline>> promise;
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = pipelines_.try_emplace(key, promise.get_future());
  const auto pipeline = entry->second;
  lock.unlock();
  if (is_new) {
    try {
      promise.set_value(std::make_shared<Pipeline>(*context_, variant));
    } catch (...) {
      lock.lock();
      pipelines_.erase(key);  // the cause may pass, as a lack of memory does
      promise.set_exception(std::current_exception());
    }
  }
  return pipeline.get();
}

void PipelineStore::trim(std::size_t limit) {
  const std::scoped_lock lock(mutex_);
  if (pipelines_.size() <= limit) return;
  std::erase_if(pipelines_, [](const auto& entry) {
    return entry.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready &&
           entry.second.get().use_count() == 1;
  });
}

}  // namespace vktune
