#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/memory/holes.hpp"

namespace vktune {

/// Decides where blocks lie in segments of memory, and when the segments should change. It only keeps the books.
///
/// A block takes the first hole that fits, and the oldest segment comes first. Unlike the best fit, that choice stays
/// the same when later holes shrink or segments are added. So a loop soon meets the same addresses in every turn.
class Heap {
 public:
  /// Blocks by size. Each tier has segments of its own, so that a small block that lives long does not hold a large
  /// segment.
  enum class Tier : std::uint8_t { small, medium, large };

  /// Free memory, by tier.
  using Reserve = std::array<Holes, 3>;

  static Tier tier_of(std::uint64_t bytes);
  static std::uint64_t block_size(std::uint64_t bytes);

  /// A new block's address, if a hole has room. `reserve` is what `release` has set aside.
  std::optional<std::uint64_t> acquire(std::uint64_t bytes) { return acquire(bytes, free_); }
  std::optional<std::uint64_t> acquire(std::uint64_t bytes, Reserve& reserve);

  /// For when memory is short. The block's own tier goes first.
  std::optional<std::uint64_t> acquire_in_any_tier(std::uint64_t bytes);

  /// With the bytes that were asked for. What goes to a reserve counts as in use until the heap takes that back.
  void release(std::uint64_t address, std::uint64_t bytes) { release(address, bytes, free_); }
  void release(std::uint64_t address, std::uint64_t bytes, Reserve& reserve);
  void take_back(Reserve& reserve);

  /// Whether an address of a segment lies in no block and in no reserve.
  bool is_free(std::uint64_t address) const;

  struct Growth {
    std::uint64_t segment_bytes = 0;
    bool replaces_idle_segments = false;  // those of its tier, which are all too small for the block
  };

  /// For a block that found no hole. Replacing segments takes a wait for the device.
  Growth growth_for(std::uint64_t bytes, bool is_wait_long) const;

  void add_segment(Tier tier, std::uint64_t address, std::uint64_t bytes);

  /// These are about segments that hold nothing, of one tier or of all. The second returns their addresses.
  std::uint64_t idle_bytes(std::optional<Tier> tier = std::nullopt) const;
  std::vector<std::uint64_t> remove_idle_segments(std::optional<Tier> tier = std::nullopt);

  std::uint64_t used_bytes() const { return used_bytes_; }

 private:
  struct Segment {
    Stretch stretch;
    Tier tier;

    std::uint64_t address() const { return stretch.address; }
  };

  const Segment* segment_at(std::uint64_t address) const;
  std::optional<std::uint64_t> take(std::uint64_t bytes, Reserve& reserve, Tier tier);
  bool is_idle(const Segment& segment, std::optional<Tier> tier) const;

  std::vector<Segment> segments_;  // by address
  Reserve free_;
  std::array<std::uint64_t, 3> tier_bytes_{};
  std::uint64_t total_bytes_ = 0;
  std::uint64_t used_bytes_ = 0;
  std::uint64_t segments_made_ = 0;
};

}  // namespace vktune
