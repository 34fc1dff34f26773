#include "runtime/dispatch/hazard_tracker.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace vktune::test {
namespace {

bool conflict(const Access& first, const Access& second) {
  return (first.is_write || second.is_write) && std::max(first.begin, second.begin) < std::min(first.end, second.end);
}

TEST(HazardTracker, PlacesExactlyTheBarriersThatBruteForceDoes) {
  std::mt19937_64 random(3);
  int barriers = 0;
  int commands = 0;
  // In a small address space ranges are reused, nested and adjacent all the time; in a large one many pile up.
  for (const std::uint64_t space : {16U, 300U, 20000U}) {
    HazardTracker tracker;
    std::vector<Access> since_barrier;
    for (int i = 0; i < 20000; ++i, ++commands) {
      std::vector<Access> accesses(random() % 4);
      for (Access& access : accesses) {
        access.begin = random() % space;
        access.end = access.begin + (random() % 9);
        access.is_write = random() % 4 == 0;
      }
      const bool needed = std::ranges::any_of(accesses, [&](const Access& access) {
        return std::ranges::any_of(since_barrier, [&](const Access& earlier) { return conflict(access, earlier); });
      });
      ASSERT_EQ(tracker.add(accesses), needed) << "command " << i << " in a space of " << space;
      if (needed) since_barrier.clear();
      since_barrier.insert(since_barrier.end(), accesses.begin(), accesses.end());
      barriers += needed ? 1 : 0;
    }
  }
  EXPECT_GT(barriers, commands / 20);
  EXPECT_LT(barriers, commands / 2);
}

TEST(HazardTracker, MissesNoConflictOfACommandWithManyRanges) {
  std::vector<Access> many = {{}};
  for (std::uint64_t i = 1; i < 200; ++i)
    many.push_back({.begin = 10 * i, .end = (10 * i) + 5, .is_write = i % 3 == 0});
  for (const Access& each : std::span(many).subspan(1)) {
    const std::array other = {Access{.begin = each.end - 1, .end = each.end, .is_write = !each.is_write}};
    HazardTracker tracker;
    ASSERT_FALSE(tracker.add(many));
    ASSERT_FALSE(tracker.add(std::array{Access{.begin = 0, .end = 10, .is_write = true}}));
    ASSERT_TRUE(tracker.add(other));
    ASSERT_TRUE(tracker.add(many));
  }
}

TEST(HazardTracker, StaysBoundedWithoutConflicts) {
  HazardTracker tracker;
  int barriers = 0;
  for (std::uint64_t i = 0; i < 10000; ++i) {
    barriers += tracker.add(std::array{Access{.begin = 2 * i, .end = (2 * i) + 1, .is_write = true}}) ? 1 : 0;
    ASSERT_FALSE(tracker.add({})) << "a grid's later slice must not make the tracker forget the first";
  }
  EXPECT_EQ(barriers, 2);
}

}  // namespace
}  // namespace vktune::test
