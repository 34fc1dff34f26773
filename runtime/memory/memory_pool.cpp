#include "runtime/memory/memory_pool.hpp"

#include <algorithm>
#include <utility>

#include "generator/plan.hpp"
#include "runtime/engine.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

// Kernels load whole chunks at the edges of an operand, and so read up to 16 bytes past its end. They use none of
// those, so a neighbour's bytes will do, and only the end of a segment needs a margin.
constexpr std::uint64_t kOverreadBytes = 16;

std::string size_text(std::uint64_t bytes) {
  return format_bytes(static_cast<double>(bytes));
}

std::uint64_t largest_segment(const DeviceInfo& device) {
  return (device.max_buffer_bytes - kOverreadBytes) / kBufferAlignment * kBufferAlignment;
}

}  // namespace

MemoryPool::MemoryPool(const Context& context, std::function<void()> drain, std::function<bool()> is_drain_slow)
    : context_(&context), drain_(std::move(drain)), is_drain_slow_(std::move(is_drain_slow)) {}

std::uint64_t MemoryPool::most_bytes() const {
  return std::min(limit_.value_or(UINT64_MAX), context_->info().memory_bytes);
}

std::uint64_t MemoryPool::used_bytes() const {
  return heap_.used_bytes() + used_shared_bytes_;
}

void MemoryPool::refuse(std::uint64_t bytes, const std::string& cause) const {
  const DeviceInfo& device = context_->info();
  std::string text = fmt::format(
      "cannot allocate {} on {}: it has {}, of which {} is in use here and {} is reserved, and at most {} in a buffer",
      size_text(bytes), device.identity.name, size_text(device.memory_bytes), size_text(used_bytes()),
      size_text(reserved_bytes_), size_text(device.max_buffer_bytes));
  if (limit_)
    text += fmt::format("; set_memory_limit or set_per_process_memory_fraction allows {}", size_text(*limit_));
  if (const auto free = context_->physical().free_memory_bytes())
    text += fmt::format("; the driver has {} free", size_text(*free));
  throw OutOfMemoryError(cause.empty() ? text : fmt::format("{} ({})", text, cause));
}

std::uint64_t MemoryPool::acquire(std::uint64_t bytes) {
  if (bytes > largest_segment(context_->info())) refuse(bytes);
  yield_to_other_programs();
  const std::optional<std::uint64_t> address = heap_.acquire(bytes);
  return address ? *address : grow_and_acquire(bytes);
}

/// Past the budget, some drivers give a discrete GPU the host's memory with no error. For a GPU that has only that
/// memory, the budget is just a reason to free the idle segments first.
std::uint64_t MemoryPool::room(bool heeds_budget) const {
  const std::uint64_t own = most_bytes() - std::min(reserved_bytes_, most_bytes());
  if (!heeds_budget && context_->info().kind != DeviceKind::discrete) return own;
  return std::min(own, context_->physical().free_memory_bytes().value_or(own));
}

/// When memory is short it gives back all that is idle, then asks for less, and at last looks in the other tiers.
std::uint64_t MemoryPool::grow_and_acquire(std::uint64_t bytes) {
  const Heap::Tier tier = Heap::tier_of(bytes);
  const std::uint64_t least = Heap::block_size(bytes);
  const auto idle_bytes = [&] { return heap_.idle_bytes() + idle_shared_bytes_; };
  std::string cause;
  // A caller that can do with less may ask in every step, and so a hopeless request must not wait for the device.
  bool has_hope = least + kOverreadBytes <= room(/*heeds_budget=*/false) + idle_bytes();
  const Heap::Growth growth = heap_.growth_for(bytes, is_drain_slow_());
  if (has_hope && growth.replaces_idle_segments) {
    drain_();
    for (const std::uint64_t address : heap_.remove_idle_segments(tier)) give_back(address);
  }
  for (std::uint64_t size = std::min(growth.segment_bytes, largest_segment(context_->info())); has_hope;) {
    const bool has_idle = idle_bytes() > 0;
    try {
      if (size + kOverreadBytes <= room(has_idle)) {
        add_segment(tier, size);
        break;
      }
    } catch (const OutOfMemoryError& error) {
      cause = error.what();
    }
    if (has_idle) {
      free_idle_blocks();
    } else {
      has_hope = size > least;
      size = std::max(Heap::block_size(size / 2), least);
    }
  }
  if (const auto address = heap_.acquire_in_any_tier(bytes)) return *address;
  if (!Backstage::is_entered()) refuse(bytes, cause);
  // The program may have filled the device since it asked for this proof, which is as good in the host's memory.
  heap_.add_segment(tier, adopt(std::make_unique<Allocation>(*context_, least + kOverreadBytes, MemoryUse::staging)),
                    least);
  return heap_.acquire(bytes).value();
}

void MemoryPool::add_segment(Heap::Tier tier, std::uint64_t bytes) {
  const MemoryUse use = tier == Heap::Tier::small ? MemoryUse::visible_device : MemoryUse::device;
  heap_.add_segment(tier, adopt(std::make_unique<Allocation>(*context_, bytes + kOverreadBytes, use)), bytes);
}

/// A program that has grown beside this one makes some drivers move segments to the host's memory, live ones too.
void MemoryPool::yield_to_other_programs() {
  constexpr std::uint64_t kRequestsPerLook = 64;
  if (++requests_ % kRequestsPerLook != 0 || Clock::now() < next_look_) return;
  next_look_ = seconds_from_now(1);
  if (heap_.idle_bytes() + idle_shared_bytes_ > 0 && context_->physical().free_memory_bytes() == 0) free_idle_blocks();
}

std::uint64_t MemoryPool::acquire_shared(std::uint64_t bytes, std::optional<int> descriptor) {
  // Each may hold a file descriptor, of which a process has few.
  if (idle_shared_bytes_ > 0) {
    drain_();
    free_idle_shared_blocks();
  }
  const std::uint64_t size = Heap::block_size(bytes) + kOverreadBytes;
  const auto make = [&] {
    if (reserved_bytes_ + size > most_bytes()) refuse(bytes);
    return adopt(std::make_unique<Allocation>(*context_, size, descriptor));
  };
  const std::uint64_t address = with_room(make, [&] { free_idle_blocks(); });
  shared_[address] = true;
  used_shared_bytes_ += size;
  return address;
}

std::uint64_t MemoryPool::adopt(std::unique_ptr<Allocation> allocation) {
  const std::uint64_t address = allocation->address();
  reserved_bytes_ += allocation->size();
  peak_reserved_bytes_ = std::max(peak_reserved_bytes_, reserved_bytes_);
  allocations_.emplace(address, std::move(allocation));
  return address;
}

void MemoryPool::give_back(std::uint64_t address) {
  reserved_bytes_ -= allocations_.extract(address).mapped()->size();
}

void MemoryPool::release(std::uint64_t address, std::uint64_t bytes) {
  const auto shared = shared_.find(address);
  if (shared == shared_.end()) {
    heap_.release(address, bytes);
    return;
  }
  shared->second = false;
  used_shared_bytes_ -= allocations_.at(address)->size();
  idle_shared_bytes_ += allocations_.at(address)->size();
}

Region MemoryPool::find(std::uint64_t address) const {
  const auto next = allocations_.upper_bound(address);
  const Allocation* const allocation = next != allocations_.begin() ? std::prev(next)->second.get() : nullptr;
  if (allocation == nullptr || address - allocation->address() >= allocation->size() || heap_.is_free(address))
    fail<InputError>("the span's buffer has been destroyed");
  return {.allocation = allocation, .offset = address - allocation->address()};
}

void MemoryPool::free_idle_shared_blocks() {
  for (const auto& [address, is_used] : shared_) {
    if (!is_used) give_back(address);
  }
  std::erase_if(shared_, [](const auto& block) { return !block.second; });
  idle_shared_bytes_ = 0;
}

void MemoryPool::free_idle_blocks() {
  drain_();
  for (const std::uint64_t address : heap_.remove_idle_segments()) give_back(address);
  free_idle_shared_blocks();
}

void MemoryPool::set_limit(std::optional<std::uint64_t> bytes) {
  limit_ = bytes;
  if (reserved_bytes_ > most_bytes()) free_idle_blocks();
}

}  // namespace vktune
