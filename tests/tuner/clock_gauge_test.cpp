#include <gtest/gtest.h>

#include <deque>

#include "runtime/timing/gpu_clock.hpp"
#include "runtime/timing/peak.hpp"

namespace vktune::test {
namespace {

TEST(ClockGauge, WaitsOutADipButNotAPowerLimitOrALastingChange) {
  std::deque<double> times = {100, 570, 560, 300, 101, 130, 400, 410};
  ClockGauge gauge([&] {
    const double time = times.at(0);
    times.pop_front();
    return time;
  });
  for (const auto& [seconds, left] : {std::pair(60, 7), {60, 3}, {60, 2}, {0, 1}, {60, 0}}) {
    gauge.await_full_speed(seconds);
    EXPECT_EQ(times.size(), left);
  }
}

TEST(ClockGauge, ItsProbeTakesTime) {
  const TemplateLibrary library;
  EXPECT_GT(make_clock_probe(open_for_timing(0), library)(), 0);
}

}  // namespace
}  // namespace vktune::test
