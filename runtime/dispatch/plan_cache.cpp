#include "runtime/dispatch/plan_cache.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace vktune {
namespace {

std::string_view bytes_of(CallKey key) {
  return {reinterpret_cast<const char*>(key.data()), key.size_bytes()};
}

}  // namespace

std::size_t PlanCache::Hash::operator()(std::string_view key) const noexcept {
  return XXH3_64bits(key.data(), key.size());
}

std::shared_ptr<const CachedCall> PlanCache::find(CallKey words) {
  const std::string_view key = bytes_of(words);
  const std::scoped_lock lock(mutex_);
  if (const auto young = young_.find(key); young != young_.end()) return young->second;
  const auto old = old_.find(key);
  if (old == old_.end()) return nullptr;
  std::shared_ptr<const CachedCall> call = old->second;
  add(key, call);
  return call;
}

void PlanCache::insert(CallKey key, std::shared_ptr<const CachedCall> call) {
  const std::scoped_lock lock(mutex_);
  add(bytes_of(key), std::move(call));
}

void PlanCache::clear() {
  const std::scoped_lock lock(mutex_);
  young_.clear();
  old_.clear();
}

void PlanCache::add(std::string_view key, std::shared_ptr<const CachedCall> call) {
  if (young_.size() >= generation_size_) old_ = std::exchange(young_, {});
  young_.insert_or_assign(std::string(key), std::move(call));
}

}  // namespace vktune
