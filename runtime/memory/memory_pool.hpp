#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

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
/// tracker orders its old and new uses. Not thread-safe.
class MemoryPool {
 public:
  /// `drain` waits for all queued work. It is called before idle blocks go back to the driver.
  MemoryPool(const Context& context, std::function<void()> drain);

  /// Returns the block's address. Throws OutOfMemoryError.
  std::uint64_t acquire(std::uint64_t bytes);
  void release(std::uint64_t address);

  /// As `Device::allocate_shared`. Such a block is never reused, because another process may still have it.
  std::uint64_t acquire_shared(std::uint64_t bytes, std::optional<int> descriptor);

  /// Few sizes, so that blocks are reused; at most an eighth, or 2 MiB, is wasted.
  static std::uint64_t block_size(std::uint64_t bytes);

  /// The block that holds an address, or null.
  const Allocation* block_at(std::uint64_t address) const;

  /// The same, with the offset. Throws InputError.
  Region find(std::uint64_t address) const;

  /// Waits for the queued work first.
  void free_idle_blocks();

  std::uint64_t reserved_bytes() const { return used_bytes_ + idle_bytes_; }
  std::uint64_t peak_reserved_bytes() const { return peak_reserved_bytes_; }
  void reset_peak() { peak_reserved_bytes_ = reserved_bytes(); }

 private:
  void yield_to_other_programs();
  std::uint64_t add_block(std::uint64_t size);
  std::uint64_t adopt(std::unique_ptr<Allocation> block);

  const Context* context_;
  std::function<void()> drain_;
  std::map<std::uint64_t, std::unique_ptr<Allocation>> blocks_;  // by address
  std::map<std::uint64_t, std::vector<std::uint64_t>> idle_;     // addresses, by size
  std::uint64_t used_bytes_ = 0;
  std::uint64_t idle_bytes_ = 0;
  std::uint64_t most_used_bytes_ = 0;
  std::uint64_t peak_reserved_bytes_ = 0;
  std::uint64_t requests_ = 0;
  Clock::time_point next_look_;  // at the budget
};

}  // namespace vktune
