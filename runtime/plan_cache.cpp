#include "runtime/plan_cache.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace vktune {

std::size_t PlanCache::Hash::operator()(const CallKey& key) const noexcept {
  return XXH3_64bits(key.data(), sizeof key);
}

std::shared_ptr<const Executable> PlanCache::find(const CallKey& key) {
  const std::scoped_lock lock(mutex_);
  if (const auto young = young_.find(key); young != young_.end()) return young->second;
  const auto old = old_.find(key);
  if (old == old_.end()) return nullptr;
  std::shared_ptr<const Executable> executable = old->second;
  add(key, executable);
  return executable;
}

void PlanCache::insert(const CallKey& key, std::shared_ptr<const Executable> executable) {
  const std::scoped_lock lock(mutex_);
  add(key, std::move(executable));
}

void PlanCache::add(const CallKey& key, std::shared_ptr<const Executable> executable) {
  if (young_.size() >= generation_size_) old_ = std::exchange(young_, {});
  young_.emplace(key, std::move(executable));
}

}  // namespace vktune
