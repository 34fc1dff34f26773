#include "runtime/dispatch/pipeline_store.hpp"

namespace vktune {

std::shared_ptr<PipelineStore::Entry> PipelineStore::entry_of(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Entry>& entry = entries_[key];
  if (!entry) entry = std::make_shared<Entry>();
  return entry;
}

std::shared_ptr<const Pipeline> PipelineStore::get(const ShaderVariant& variant) {
  const std::shared_ptr<Entry> entry = entry_of(variant.key());
  const std::scoped_lock lock(entry->compiling);
  const Pipeline& pipeline = entry->pipeline ? *entry->pipeline : entry->pipeline.emplace(*context_, variant);
  return {entry, &pipeline};
}

std::size_t PipelineStore::size() {
  const std::scoped_lock lock(mutex_);
  return entries_.size();
}

void PipelineStore::trim(std::size_t limit) {
  const std::scoped_lock lock(mutex_);
  if (entries_.size() > limit) std::erase_if(entries_, [](const auto& each) { return each.second.use_count() == 1; });
}

}  // namespace vktune
