#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace vktune {

/// The device addresses [begin, end) that a command reads, or writes and perhaps reads.
struct Access {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool is_write = false;
};

/// Decides where barriers go. It works on addresses, not buffers, so reused memory is ordered like any other.
class HazardTracker {
 public:
  /// Notes a command. Returns whether a barrier must come before it.
  bool add(std::span<const Access> accesses);

  /// Notes a barrier that was placed for another reason.
  void clear();

 private:
  /// Sorted, disjoint ranges.
  class RangeSet {
   public:
    bool overlaps(const Access& access) const;
    void insert(const Access& access);
    void clear() { ranges_.clear(); }
    std::size_t size() const { return ranges_.size(); }

   private:
    std::vector<Access> ranges_;
  };

  RangeSet reads_;
  RangeSet writes_;
};

}  // namespace vktune
