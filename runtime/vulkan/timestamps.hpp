#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/vulkan/context.hpp"
#include "runtime/vulkan/handle.hpp"

namespace vktune {

/// Owns a pool of GPU timestamps, each written once.
class Timestamps {
 public:
  /// Throws Error if the queue has no timestamps.
  Timestamps(const Context& context, std::uint32_t capacity);

  void write_next(VkCommandBuffer commands);

  std::uint32_t written() const { return written_; }

  /// From a timestamp of any pool of the device to one of this. The commands must have finished.
  double nanoseconds(const Timestamps& earlier, std::uint32_t from, std::uint32_t to) const;

  /// The nanoseconds from each timestamp to the next. The commands must have finished.
  std::vector<double> intervals() const;

 private:
  std::vector<std::uint64_t> ticks(std::uint32_t first, std::uint32_t count) const;
  double between(std::uint64_t start, std::uint64_t end) const;

  const Context* context_;
  Handle<VkQueryPool, vkDestroyQueryPool> pool_;
  std::uint32_t capacity_;
  std::uint32_t written_ = 0;
};

/// One timestamp, which keeps its pool.
struct Stamp {
  std::shared_ptr<const Timestamps> pool{};
  std::uint32_t index = 0;

  double seconds_since(const Stamp& start) const { return pool->nanoseconds(*start.pool, start.index, index) / 1e9; }
};

}  // namespace vktune
