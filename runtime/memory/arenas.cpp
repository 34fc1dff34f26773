#include "runtime/memory/arenas.hpp"

namespace vktune {

void Arenas::close(const Claim& claim) {
  for (const std::uint64_t address : claim.outside) {
    const auto block = blocks_.find(address);
    --block->second.keepers;
    settle(block);
  }
  Arena& arena = arenas_.at(claim.arena);
  if (--arena.claims > 0) return;
  for (auto next = blocks_.begin(); next != blocks_.end();) {
    const auto block = next++;
    if (block->second.arena != &arena) continue;
    block->second.arena = nullptr;
    settle(block);
  }
  arenas_.erase(claim.arena);
}

std::uint64_t Arenas::acquire(const Claim& claim, std::uint64_t bytes) {
  Arena& arena = arenas_.at(claim.arena);
  const std::uint64_t size = MemoryPool::block_size(bytes);
  const auto idle = arena.idle.lower_bound(size);
  const bool is_reused = idle != arena.idle.end() && idle->first <= 2 * size;
  const std::uint64_t address = is_reused ? arena.idle.extract(idle).mapped() : pool_->acquire(bytes);
  blocks_[address] = {.arena = &arena};
  return address;
}

void Arenas::keep(Claim& claim, std::uint64_t address) {
  const Allocation* const memory = pool_->block_at(address);
  if (memory == nullptr) return;
  Block& block = blocks_[memory->address()];
  if (block.arena != &arenas_.at(claim.arena) && claim.outside.insert(memory->address()).second) ++block.keepers;
}

void Arenas::release(std::uint64_t address) {
  const auto block = blocks_.find(address);
  if (block == blocks_.end()) {
    pool_->release(address);
    return;
  }
  block->second.is_released = true;
  settle(block);
}

/// Passes a block on, once nothing keeps it.
void Arenas::settle(Blocks::iterator block) {
  const auto& [address, state] = *block;
  if (state.keepers > 0) return;
  if (state.arena != nullptr) {
    if (state.is_released) state.arena->idle.emplace(pool_->block_at(address)->size(), address);
    return;
  }
  if (state.is_released) pool_->release(address);
  blocks_.erase(block);
}

}  // namespace vktune
