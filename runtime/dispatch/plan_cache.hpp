#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtime/dispatch/executable.hpp"

namespace vktune {

enum class CallKind : std::uint8_t {
  gemm,
  convolution,
  attention,
  pointwise,
  pointwise_list,
  reduce,
  untuned,
  own,
  graph
};

/// All that decides a call's plan, as its family packs it. It opens with a CallKind.
using CallKey = std::span<const std::int64_t>;

/// Executables by call, safe to share between threads. It holds two generations: when the young one is full, the old
/// one goes, and with it the calls that were not made in between.
class PlanCache {
 public:
  explicit PlanCache(std::size_t generation_size) : generation_size_(generation_size) {}

  std::shared_ptr<const Executable> find(CallKey words);
  void insert(CallKey key, std::shared_ptr<const Executable> executable);
  void clear();

 private:
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view key) const noexcept;
  };
  using Generation = std::unordered_map<std::string, std::shared_ptr<const Executable>, Hash, std::equal_to<>>;

  void add(std::string_view key, std::shared_ptr<const Executable> executable);

  std::size_t generation_size_;
  std::mutex mutex_;
  Generation young_;
  Generation old_;
};

}  // namespace vktune
