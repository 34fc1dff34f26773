// Where a graph's scratch buffers lie: the largest first, each in the lowest gap that lasts as long as it does.

#include <algorithm>

#include "graph/kernels.hpp"
#include "support/arithmetic.hpp"

namespace vktune::graph {
namespace {

// Half of what every driver can allocate at once. Only a larger buffer makes a larger slot.
constexpr std::uint64_t kMostSlotBytes = 512 * kMiB;

struct Tenant {
  Storage* storage;
  std::size_t first;  // of the kernels that use it
  std::size_t last;
};

struct Slot {
  std::uint64_t bytes = 0;
  std::vector<Tenant> tenants{};  // by offset

  std::uint64_t lowest_offset(const Tenant& comer) const {
    std::uint64_t offset = 0;
    for (const auto& [storage, first, last] : tenants) {
      if (storage->offset >= offset + comer.storage->bytes) break;
      if (first <= comer.last && comer.first <= last)
        offset = std::max(offset, round_up(storage->offset + storage->bytes, kBufferAlignment));
    }
    return offset;
  }
};

/// In the slot that grows least, or else in a new one.
void place(const Tenant& tenant, std::vector<Slot>& slots) {
  Storage& storage = *tenant.storage;
  storage.index = slots.size();
  std::uint64_t least_growth = UINT64_MAX;
  for (std::size_t i = 0; i < slots.size() && least_growth > 0; ++i) {
    const std::uint64_t offset = slots[i].lowest_offset(tenant);
    const std::uint64_t end = std::max(offset + storage.bytes, slots[i].bytes);
    if (end > std::max(kMostSlotBytes, slots[i].bytes) || end - slots[i].bytes >= least_growth) continue;
    least_growth = end - slots[i].bytes;
    storage.index = i;
    storage.offset = offset;
  }
  Slot& slot = storage.index < slots.size() ? slots[storage.index] : slots.emplace_back();
  slot.bytes = std::max(slot.bytes, storage.offset + storage.bytes);
  const auto offset_of = [](const Tenant& each) { return each.storage->offset; };
  slot.tenants.insert(std::ranges::upper_bound(slot.tenants, storage.offset, {}, offset_of), tenant);
}

}  // namespace

std::vector<std::uint64_t> assign_slots(KernelList& list) {
  const Links links(list);
  std::vector<Tenant> tenants;
  for (BufferId buffer = 0; buffer < list.buffers.size(); ++buffer) {
    Storage& storage = list.buffers[buffer];
    if (storage.home != Storage::Home::scratch) continue;
    storage.index = kNone;
    const std::vector<std::size_t>& writers = links.writers[buffer];
    if (writers.empty()) continue;
    const std::size_t last_read = links.readers[buffer].empty() ? 0 : links.readers[buffer].back();
    tenants.push_back({.storage = &storage, .first = writers.front(), .last = std::max(writers.back(), last_read)});
  }
  std::ranges::stable_sort(tenants, std::greater<>(), [](const Tenant& each) { return each.storage->bytes; });
  std::vector<Slot> slots;
  for (const Tenant& tenant : tenants) place(tenant, slots);
  std::vector<std::uint64_t> sizes;
  for (const Slot& slot : slots) sizes.push_back(slot.bytes);
  return sizes;
}

}  // namespace vktune::graph
