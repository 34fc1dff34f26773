#include "runtime/dispatch/hazard_tracker.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace vktune {
namespace {

/// One range around all that is read, and one around all that is written.
std::array<Access, 2> hulls_of(std::span<const Access> accesses) {
  constexpr std::uint64_t kLast = std::numeric_limits<std::uint64_t>::max();
  std::array hulls = {Access{.begin = kLast}, Access{.begin = kLast, .is_write = true}};
  for (const Access& access : accesses) {
    if (access.begin >= access.end) continue;
    Access& hull = access.is_write ? hulls[1] : hulls[0];
    hull.begin = std::min(hull.begin, access.begin);
    hull.end = std::max(hull.end, access.end);
  }
  return hulls;
}

}  // namespace

bool HazardTracker::RangeSet::overlaps(const Access& access) const {
  const auto first = std::ranges::upper_bound(ranges_, access.begin, {}, &Access::end);
  return first != ranges_.end() && first->begin < access.end;
}

void HazardTracker::RangeSet::insert(const Access& access) {
  const auto first = std::ranges::lower_bound(ranges_, access.begin, {}, &Access::end);
  const auto last = std::ranges::upper_bound(first, ranges_.end(), access.end, {}, &Access::begin);
  if (first == last) {
    ranges_.insert(first, access);
    return;
  }
  *first = {.begin = std::min(first->begin, access.begin), .end = std::max((last - 1)->end, access.end)};
  ranges_.erase(first + 1, last);
}

bool HazardTracker::add(std::span<const Access> accesses) {
  if (accesses.empty()) return false;
  // Past this many ranges, a barrier costs less than the bookkeeping.
  constexpr std::size_t kMostRanges = 4096;
  constexpr std::size_t kMostOfOneCommand = 64;
  std::array<Access, 2> hulls;
  if (accesses.size() > kMostOfOneCommand) {
    hulls = hulls_of(accesses);
    accesses = hulls;
  }
  const auto conflicts = [&](const Access& access) {
    return access.begin < access.end && (writes_.overlaps(access) || (access.is_write && reads_.overlaps(access)));
  };
  const bool barrier = reads_.size() + writes_.size() > kMostRanges || std::ranges::any_of(accesses, conflicts);
  if (barrier) clear();
  for (const Access& access : accesses) {
    if (access.begin < access.end) (access.is_write ? writes_ : reads_).insert(access);
  }
  return barrier;
}

void HazardTracker::clear() {
  reads_.clear();
  writes_.clear();
}

}  // namespace vktune
