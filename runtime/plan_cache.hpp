#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "runtime/executable.hpp"

namespace vktune {

/// All that decides a call's plan, as its family packs it.
using CallKey = std::array<std::int64_t, 12>;

/// Executables by call, safe to share between threads. It holds two generations: when the young one is full, the old
/// one goes, and with it the calls that were not made in between.
class PlanCache {
 public:
  explicit PlanCache(std::size_t generation_size = 2048) : generation_size_(generation_size) {}

  std::shared_ptr<const Executable> find(const CallKey& key);
  void insert(const CallKey& key, std::shared_ptr<const Executable> executable);

 private:
  struct Hash {
    std::size_t operator()(const CallKey& key) const noexcept;
  };
  using Generation = std::unordered_map<CallKey, std::shared_ptr<const Executable>, Hash>;

  void add(const CallKey& key, std::shared_ptr<const Executable> executable);

  std::size_t generation_size_;
  std::mutex mutex_;
  Generation young_;
  Generation old_;
};

}  // namespace vktune
