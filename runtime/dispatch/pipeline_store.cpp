#include "runtime/dispatch/pipeline_store.hpp"

#include "runtime/caller.hpp"

namespace vktune {

/// A failure is not kept, as its cause may pass, like a lack of memory.
std::shared_ptr<const PipelineStore::Entry> PipelineStore::entry_of(const ShaderVariant& variant, Place place) {
  const std::string key = variant.key();
  const std::scoped_lock lock(mutex_);
  const auto known = entries_.find(key);
  if (known != entries_.end() && (!is_done(*known->second) || result_if_any(*known->second))) return known->second;
  Entry entry =
      compilers_.submit([this, variant] { return std::make_shared<const Pipeline>(*context_, variant); }, place);
  return entries_[key] = std::make_shared<const Entry>(std::move(entry));
}

std::shared_ptr<const Pipeline> PipelineStore::request(const ShaderVariant& variant, Place place) {
  return result_if_any(*entry_of(variant, place));
}

std::shared_ptr<const Pipeline> PipelineStore::get(const ShaderVariant& variant) {
  return await(*entry_of(variant, Place::next));
}

std::size_t PipelineStore::size() {
  const std::scoped_lock lock(mutex_);
  return entries_.size();
}

void PipelineStore::trim(std::size_t limit) {
  const std::scoped_lock lock(mutex_);
  if (entries_.size() <= limit) return;
  std::erase_if(entries_, [](const auto& each) {
    constexpr int kEntryAndCopy = 2;
    // A thread that holds the entry is about to take the pipeline.
    return each.second.use_count() == 1 && is_done(*each.second) &&
           result_if_any(*each.second).use_count() <= kEntryAndCopy;
  });
}

}  // namespace vktune
