#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "generator/view.hpp"
#include "runtime/dispatch/executable.hpp"

namespace vktune {

/// A call as dispatch has planned it, for tensors in the order of their operation's description.
struct CachedCall {
  struct Slot {
    Operand extent;              // the bytes of the caller's tensor that are used
    std::optional<View> copy{};  // how the kernels need it, if that is not how it lies
  };

  std::shared_ptr<const Executable> executable;
  std::vector<Slot> slots{};
  std::vector<std::optional<std::size_t>> sources{};  // the slot of each of the executable's operands
  std::size_t operands_apart = 0;  // the first so many are parts of a divided workspace, and have no slot
};

/// All that decides a call's plan.
using CallKey = std::span<const std::int64_t>;

/// Plans by call, safe to share between threads. It holds two generations: when the young one is full, the old
/// one goes, and with it the calls that were not made in between.
class PlanCache {
 public:
  explicit PlanCache(std::size_t generation_size) : generation_size_(generation_size) {}

  std::shared_ptr<const CachedCall> find(CallKey words);
  void insert(CallKey key, std::shared_ptr<const CachedCall> call);
  void clear();

 private:
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view key) const noexcept;
  };
  using Generation = std::unordered_map<std::string, std::shared_ptr<const CachedCall>, Hash, std::equal_to<>>;

  void add(std::string_view key, std::shared_ptr<const CachedCall> call);

  std::size_t generation_size_;
  std::mutex mutex_;
  Generation young_;
  Generation old_;
};

}  // namespace vktune
