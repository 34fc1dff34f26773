#include "runtime/memory/memory_pool.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "generator/plan.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

// Kernels load whole chunks at the edges of an operand, and so read up to 16 bytes past its end.
constexpr std::uint64_t kOverreadBytes = 16;

// Idle shared blocks are listed under a size that nobody asks for.
constexpr std::uint64_t kNoSize = 0;

std::string size_text(std::uint64_t bytes) {
  return format_bytes(static_cast<double>(bytes));
}

std::string free_text(const PhysicalDevice& device) {
  const std::optional<std::uint64_t> free = device.free_memory_bytes();
  return free ? fmt::format("; the driver has {} free", size_text(*free)) : "";
}

}  // namespace

MemoryPool::MemoryPool(const Context& context, std::function<void()> drain)
    : context_(&context), drain_(std::move(drain)) {}

std::uint64_t MemoryPool::block_size(std::uint64_t bytes) {
  return round_up(bytes, std::clamp(std::bit_floor(bytes) / 8, kBufferAlignment, 2 * kMiB)) + kOverreadBytes;
}

std::uint64_t MemoryPool::acquire(std::uint64_t bytes) {
  const DeviceInfo& device = context_->info();
  const auto refusal = [&](std::string_view cause = "") {
    return OutOfMemoryError(
        fmt::format("cannot allocate {} on {}: it has {}, of which {} is in use here, and at most {} in a buffer{}",
                    size_text(bytes), device.identity.name, size_text(device.memory_bytes), size_text(used_bytes_),
                    size_text(device.max_buffer_bytes), cause));
  };
  if (bytes > device.max_buffer_bytes - kOverreadBytes || used_bytes_ + bytes > device.memory_bytes) throw refusal();
  const std::uint64_t size = std::min(block_size(bytes), device.max_buffer_bytes);
  yield_to_other_programs();
  if (const auto idle = idle_.find(size); idle != idle_.end() && !idle->second.empty()) {
    std::ranges::pop_heap(idle->second, std::greater<>());
    const std::uint64_t address = idle->second.back();
    idle->second.pop_back();
    idle_bytes_ -= size;
    used_bytes_ += size;
    return address;
  }
  // Between two steps of a model, all that a step uses is idle, and is about to be needed again.
  const std::uint64_t most_idle = std::max(device.memory_bytes / 8, 2 * most_used_bytes_);
  if (idle_bytes_ > most_idle || reserved_bytes() + size > device.memory_bytes) free_idle_blocks();
  while (true) {
    try {
      return add_block(size);
    } catch (const OutOfMemoryError& error) {
      if (idle_bytes_ == 0) throw refusal(fmt::format("{} ({})", free_text(context_->physical()), error.what()));
      free_idle_blocks();
    }
  }
}

/// A program that has grown beside this one makes some drivers move blocks to the host's memory, live ones too.
void MemoryPool::yield_to_other_programs() {
  constexpr std::uint64_t kRequestsPerLook = 64;
  if (++requests_ % kRequestsPerLook != 0 || idle_bytes_ == 0 || Clock::now() < next_look_) return;
  next_look_ = seconds_from_now(1);
  if (context_->physical().free_memory_bytes() == 0) free_idle_blocks();
}

/// Past the budget, some drivers give a discrete GPU the host's memory with no error. For a GPU that has only that
/// memory, the budget is just a reason to free the idle blocks first.
std::uint64_t MemoryPool::add_block(std::uint64_t size) {
  const bool is_strict = idle_bytes_ > 0 || context_->info().kind == DeviceKind::discrete;
  if (is_strict && !context_->is_within_budget(size)) throw OutOfMemoryError("it is past the driver's budget");
  return adopt(std::make_unique<Allocation>(*context_, size, MemoryUse::device));
}

std::uint64_t MemoryPool::acquire_shared(std::uint64_t bytes, std::optional<int> descriptor) {
  // Each may hold a file descriptor, of which a process has few.
  if (idle_.contains(kNoSize)) {
    drain_();
    for (const std::uint64_t address : std::exchange(idle_[kNoSize], {}))
      idle_bytes_ -= blocks_.extract(address).mapped()->size();
    idle_.erase(kNoSize);
  }
  const auto make = [&] { return adopt(std::make_unique<Allocation>(*context_, block_size(bytes), descriptor)); };
  return with_room(make, [&] { free_idle_blocks(); });
}

std::uint64_t MemoryPool::adopt(std::unique_ptr<Allocation> block) {
  const std::uint64_t address = block->address();
  used_bytes_ += block->size();
  blocks_.emplace(address, std::move(block));
  peak_reserved_bytes_ = std::max(peak_reserved_bytes_, reserved_bytes());
  return address;
}

void MemoryPool::release(std::uint64_t address) {
  most_used_bytes_ = std::max(most_used_bytes_, used_bytes_);
  const Allocation& block = *blocks_.at(address);
  const std::uint64_t size = block.size();
  // The lowest address goes first, so that each step of a loop gets the same blocks, and graphs can be replayed.
  std::vector<std::uint64_t>& idle = idle_[block.is_shared() ? kNoSize : size];
  idle.push_back(address);
  std::ranges::push_heap(idle, std::greater<>());
  used_bytes_ -= size;
  idle_bytes_ += size;
}

const Allocation* MemoryPool::block_at(std::uint64_t address) const {
  const auto next = blocks_.upper_bound(address);
  if (next == blocks_.begin()) return nullptr;
  const Allocation* const block = std::prev(next)->second.get();
  return address - block->address() < block->size() ? block : nullptr;
}

Region MemoryPool::find(std::uint64_t address) const {
  const Allocation* const block = block_at(address);
  if (block == nullptr) fail<InputError>("the span's buffer has been destroyed");
  return {.allocation = block, .offset = address - block->address()};
}

void MemoryPool::free_idle_blocks() {
  drain_();
  for (const auto& [size, addresses] : idle_) {
    for (const std::uint64_t address : addresses) blocks_.erase(address);
  }
  idle_.clear();
  idle_bytes_ = 0;
}

}  // namespace vktune
