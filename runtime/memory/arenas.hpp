#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "runtime/memory/memory_pool.hpp"

namespace vktune {

/// The blocks that captures hold. A replay uses the addresses that were recorded, so no other work may get them, even
/// after their buffers are destroyed. The pool counts these blocks as in use. Not thread-safe.
class Arenas {
 public:
  /// What one capture holds.
  struct Claim {
    std::uint64_t arena = 0;
    std::set<std::uint64_t> outside{};  // the addresses that it uses in blocks that are not its arena's
  };

  explicit Arenas(MemoryPool& pool) : pool_(&pool) {}

  void open(const Claim& claim) { ++arenas_[claim.arena].claims; }
  void close(const Claim& claim);

  /// A block of the claim's arena.
  std::uint64_t acquire(const Claim& claim, std::uint64_t bytes);

  /// Holds the block that has this address.
  void keep(Claim& claim, std::uint64_t address);

  /// For any block of the pool.
  void release(std::uint64_t address, std::uint64_t bytes);

 private:
  struct Arena {
    int claims = 0;
    Heap::Reserve idle{};
  };

  struct Block {
    std::uint64_t bytes = 0;
    Arena* arena = nullptr;
    bool is_released = false;
  };

  using Blocks = std::map<std::uint64_t, Block>;

  bool is_kept(std::uint64_t address, std::uint64_t bytes) const;
  void settle(Blocks::iterator block);

  MemoryPool* pool_;
  std::map<std::uint64_t, Arena> arenas_;
  Blocks blocks_;                      // by address: the arenas' live ones, and the released ones that are kept
  std::multiset<std::uint64_t> kept_;  // what all claims use outside
};

}  // namespace vktune
