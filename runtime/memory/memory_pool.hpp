#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "runtime/memory/heap.hpp"
#include "runtime/vulkan/allocation.hpp"
#include "support/clock.hpp"
#include "vktune/error.hpp"

namespace vktune {

/// Where the host and the device share their memory, the pool's idle blocks may be what leaves no room for another
/// kind. `allocate` must not submit: a failed submit loses its batch, which a second try would hide.
template <typename Allocate, typename Free>
auto with_room(const Allocate& allocate, const Free& free_idle_blocks) {
  try {
    return allocate();
  } catch (const OutOfMemoryError&) {
    free_idle_blocks();
    return allocate();
  }
}

/// Device memory that is reused in stream order: a released block is handed out again at once, and the hazard
/// tracker orders its old and new uses. It gets the heap's segments from the driver. Not thread-safe.
class MemoryPool {
 public:
  /// `drain` waits for all queued work. It is called before idle segments go back to the driver, which is rarer while
  /// `is_drain_slow` holds.
  MemoryPool(const Context& context, std::function<void()> drain, std::function<bool()> is_drain_slow);

  /// Returns the block's address. Throws OutOfMemoryError.
  std::uint64_t acquire(std::uint64_t bytes);
  void release(std::uint64_t address, std::uint64_t bytes);

  /// As `Device::allocate_shared`. Such a block is never reused, because another process may still have it.
  std::uint64_t acquire_shared(std::uint64_t bytes, std::optional<int> descriptor);

  /// For those who set memory aside.
  Heap& heap() { return heap_; }

  /// Throws InputError for an address that is not in use.
  Region find(std::uint64_t address) const;

  /// Waits for the queued work first.
  void free_idle_blocks();

  /// As `Device::set_memory_limit`.
  void set_limit(std::optional<std::uint64_t> bytes);

  std::uint64_t reserved_bytes() const { return reserved_bytes_; }
  std::uint64_t peak_reserved_bytes() const { return peak_reserved_bytes_; }
  void reset_peak() { peak_reserved_bytes_ = reserved_bytes_; }

 private:
  std::uint64_t most_bytes() const;
  std::uint64_t used_bytes() const;
  std::uint64_t room(bool heeds_budget) const;
  std::uint64_t grow_and_acquire(std::uint64_t bytes);
  void add_segment(Heap::Tier tier, std::uint64_t bytes);
  void yield_to_other_programs();
  void free_idle_shared_blocks();
  std::uint64_t adopt(std::unique_ptr<Allocation> allocation);
  void give_back(std::uint64_t address);
  [[noreturn]] void refuse(std::uint64_t bytes, const std::string& cause = "") const;

  const Context* context_;
  std::function<void()> drain_;
  std::function<bool()> is_drain_slow_;
  Heap heap_;
  std::map<std::uint64_t, std::unique_ptr<Allocation>> allocations_;  // segments and shared blocks, by address
  std::map<std::uint64_t, bool> shared_;                              // whether each is in use, by address
  std::uint64_t used_shared_bytes_ = 0;
  std::uint64_t idle_shared_bytes_ = 0;
  std::uint64_t reserved_bytes_ = 0;
  std::uint64_t peak_reserved_bytes_ = 0;
  std::optional<std::uint64_t> limit_;
  std::uint64_t requests_ = 0;
  Clock::time_point next_look_;  // at the budget
};

}  // namespace vktune
