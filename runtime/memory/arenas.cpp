#include "runtime/memory/arenas.hpp"

namespace vktune {

void Arenas::close(const Claim& claim) {
  for (const std::uint64_t address : claim.outside) kept_.erase(kept_.find(address));
  Arena& arena = arenas_.at(claim.arena);
  const bool is_last = --arena.claims == 0;
  for (auto next = blocks_.begin(); next != blocks_.end();) {
    const auto block = next++;
    if (is_last && block->second.arena == &arena) block->second.arena = nullptr;
    settle(block);
  }
  if (!is_last) return;
  pool_->heap().take_back(arena.idle);
  arenas_.erase(claim.arena);
}

std::uint64_t Arenas::acquire(const Claim& claim, std::uint64_t bytes) {
  Arena& arena = arenas_.at(claim.arena);
  const std::optional<std::uint64_t> reused = pool_->heap().acquire(bytes, arena.idle);
  const std::uint64_t address = reused ? *reused : pool_->acquire(bytes);
  blocks_[address] = {.bytes = bytes, .arena = &arena};
  return address;
}

void Arenas::keep(Claim& claim, std::uint64_t address) {
  if (const auto next = blocks_.upper_bound(address); next != blocks_.begin()) {
    const auto& [start, block] = *std::prev(next);
    if (address - start < block.bytes && block.arena == &arenas_.at(claim.arena)) return;
  }
  if (claim.outside.insert(address).second) kept_.insert(address);
}

bool Arenas::is_kept(std::uint64_t address, std::uint64_t bytes) const {
  const auto kept = kept_.lower_bound(address);
  return kept != kept_.end() && *kept - address < bytes;
}

void Arenas::release(std::uint64_t address, std::uint64_t bytes) {
  if (!blocks_.contains(address) && !is_kept(address, bytes)) {
    pool_->release(address, bytes);
    return;
  }
  const auto block = blocks_.try_emplace(address, Block{.bytes = bytes}).first;
  block->second.is_released = true;
  settle(block);
}

/// Passes a block on, once nothing keeps it. A live one that no arena has is only forgotten.
void Arenas::settle(Blocks::iterator block) {
  const auto& [address, state] = *block;
  if (state.is_released ? is_kept(address, state.bytes) : state.arena != nullptr) return;
  if (state.arena != nullptr) {
    pool_->heap().release(address, state.bytes, state.arena->idle);
  } else if (state.is_released) {
    pool_->release(address, state.bytes);
  }
  blocks_.erase(block);
}

}  // namespace vktune
