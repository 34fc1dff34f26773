#include "runtime/dispatch/hazard_tracker.hpp"

#include <algorithm>

namespace vktune {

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
