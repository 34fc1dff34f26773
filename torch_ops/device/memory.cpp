// PyTorch's allocators. The caching is the runtime's: its pool reuses blocks in stream order, and gives idle ones back
// before it refuses.

#include "torch_ops/device/memory.hpp"

#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/DeviceGuard.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>

namespace vk_torch {
namespace {

using c10::CachingDeviceAllocator::DeviceStats;

void copy_bytes(const Gpu& owner, void* target, const void* source, std::size_t bytes) {
  const bool has_words = bytes % 4 == 0;
  const auto tensor = [&](const void* data) {
    return vktune::Tensor{.data = span_of(owner, data, bytes),
                          .dtype = has_words ? vktune::DType::i32 : vktune::DType::u8,
                          .shape = {static_cast<std::int64_t>(has_words ? bytes / 4 : bytes)}};
  };
  translated(
      [&] { owner.device.pointwise({.formula = "copy", .inputs = {tensor(source)}, .outputs = {tensor(target)}}); });
}

class DeviceAllocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    if (bytes == 0) return {nullptr, c10::Device(kVk, checked_index(-1))};
    return own(translated([&] { return gpu().device.allocate(bytes); }));
  }

  c10::DataPtr own(vktune::Buffer buffer) {
    auto* const block = new Block{.buffer = std::move(buffer), .index = current_device()};
    account(*block, 1);
    return {std::bit_cast<void*>(block->buffer.address()), block, release, {kVk, block->index}};
  }

  void copy_data(void* target, const void* source, std::size_t bytes) const override {
    copy_bytes(gpu(), target, source, bytes);
  }
  bool initialized() override { return device_count() > 0; }
  void recordStream(const c10::DataPtr& /*data*/, c10::Stream /*stream*/) override {}

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    for (c10::DeviceIndex index = 0; index < device_count(); ++index) {
      if (const Gpu* opened = opened_gpu(index)) translated([&] { opened->device.empty_cache(); });
    }
  }

  DeviceStats getDeviceStats(c10::DeviceIndex index) override {
    const vktune::MemoryUsage usage = gpu(index).device.memory();
    const std::scoped_lock held(mutex_);
    DeviceStats stats;
    stats.allocation[0] = stats.active[0] = ledger(index).blocks;
    stats.allocated_bytes[0] = stats.active_bytes[0] = stats.requested_bytes[0] = ledger(index).bytes;
    stats.reserved_bytes[0].current = static_cast<std::int64_t>(usage.reserved_bytes);
    stats.reserved_bytes[0].peak = static_cast<std::int64_t>(usage.peak_reserved_bytes);
    return stats;
  }

  void resetAccumulatedStats(c10::DeviceIndex index) override {
    const std::scoped_lock held(mutex_);
    ledger(index).blocks.reset_accumulated();
    ledger(index).bytes.reset_accumulated();
  }

  void resetPeakStats(c10::DeviceIndex index) override {
    gpu(index).device.reset_peak_memory();
    const std::scoped_lock held(mutex_);
    ledger(index).blocks.reset_peak();
    ledger(index).bytes.reset_peak();
  }

  std::pair<std::size_t, std::size_t> getMemoryInfo(c10::DeviceIndex index) override {
    return {gpu(index).device.memory().free_bytes, gpu(index).properties.memory_bytes};
  }

  void set_fraction(c10::DeviceIndex index, double fraction) {
    const auto total = static_cast<double>(gpu(index).properties.memory_bytes);
    const auto limit = fraction < 1 ? std::optional(static_cast<std::uint64_t>(fraction * total)) : std::nullopt;
    translated([&] { gpu(index).device.set_memory_limit(limit); });
    ledger(index).fraction = fraction;
  }

  double fraction(c10::DeviceIndex index) { return ledger(index).fraction; }

 private:
  struct Block {
    vktune::Buffer buffer;
    c10::DeviceIndex index;
  };

  struct Ledger {
    c10::CachingAllocator::Stat blocks;
    c10::CachingAllocator::Stat bytes;
    std::atomic<double> fraction = 1;
  };

  static void release(void* context) {
    const std::unique_ptr<Block> block(static_cast<Block*>(context));
    static_cast<DeviceAllocator*>(device_allocator())->account(*block, -1);
  }

  Ledger& ledger(c10::DeviceIndex index) { return ledgers_.at(static_cast<std::size_t>(checked_index(index))); }

  void account(const Block& block, int sign) {
    std::unique_lock held(mutex_);
    auto& [blocks, bytes, share] = ledger(block.index);
    sign > 0 ? blocks.increase(1) : blocks.decrease(1);
    sign > 0 ? bytes.increase(block.buffer.size()) : bytes.decrease(block.buffer.size());
    const auto allocated = static_cast<std::size_t>(bytes.current);
    held.unlock();
    if (!c10::memoryProfilingEnabled()) return;
    c10::reportMemoryUsageToProfiler(std::bit_cast<void*>(block.buffer.address()),
                                     sign * static_cast<std::int64_t>(block.buffer.size()), allocated,
                                     gpu(block.index).device.memory().reserved_bytes, {kVk, block.index});
  }

  std::mutex mutex_;
  std::array<Ledger, kMostDevices> ledgers_{};
};

class PinnedAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    if (bytes == 0) return {nullptr, c10::kCPU};
    const vktune::HostBuffer buffer = translated([&] { return gpu().device.allocate_host(bytes); });
    const std::scoped_lock held(mutex_);
    buffers_[reinterpret_cast<std::uintptr_t>(buffer.data())] = {.buffer = buffer, .index = current_device()};
    return {buffer.data(), buffer.data(), release, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* target, const void* source, std::size_t bytes) const override {
    std::memcpy(target, source, bytes);
  }

  std::optional<PinnedPlace> find(const void* data) {
    const auto address = reinterpret_cast<std::uintptr_t>(data);
    const std::scoped_lock held(mutex_);
    const auto next = buffers_.upper_bound(address);
    if (next == buffers_.begin()) return std::nullopt;
    PinnedPlace place = std::prev(next)->second;
    place.offset = address - std::prev(next)->first;
    return place.offset < place.buffer.size() ? std::optional(place) : std::nullopt;
  }

 private:
  static void release(void* data) {
    auto& own = *static_cast<PinnedAllocator*>(pinned_allocator());
    const std::scoped_lock held(own.mutex_);
    own.buffers_.erase(reinterpret_cast<std::uintptr_t>(data));
  }

  std::mutex mutex_;
  std::map<std::uintptr_t, PinnedPlace> buffers_;
};

const AtStart kAllocator([] { c10::SetAllocator(kVk, device_allocator()); });

}  // namespace

c10::Allocator* device_allocator() {
  static auto* const kOwn = new DeviceAllocator;
  return kOwn;
}

c10::Allocator* pinned_allocator() {
  static auto* const kOwn = new PinnedAllocator;
  return kOwn;
}

std::optional<PinnedPlace> find_pinned(const void* data) {
  return static_cast<PinnedAllocator*>(pinned_allocator())->find(data);
}

void set_memory_fraction(c10::DeviceIndex index, double fraction) {
  static_cast<DeviceAllocator*>(device_allocator())->set_fraction(index, fraction);
}

double memory_fraction(c10::DeviceIndex index) {
  return static_cast<DeviceAllocator*>(device_allocator())->fraction(index);
}

c10::DataPtr own_on_device(vktune::Buffer buffer) {
  return static_cast<DeviceAllocator*>(device_allocator())->own(std::move(buffer));
}

void move_storage(const c10::Storage& storage, c10::DataPtr memory, std::size_t bytes) {
  if (const std::size_t kept = std::min(bytes, storage.nbytes()); kept > 0)
    copy_bytes(gpu(), memory.get(), storage.data(), kept);
  storage.set_data_ptr_noswap(std::move(memory));
  storage.set_nbytes(bytes);
}

void resize_storage(const c10::Storage& storage, std::size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const c10::DeviceGuard guard(storage.device());
  move_storage(storage, device_allocator()->allocate(bytes), bytes);
}

}  // namespace vk_torch
