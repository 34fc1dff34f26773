#include "tuner/clock_gauge.hpp"

#include "support/clock.hpp"
#include "support/fail.hpp"

namespace vktune {

void ClockGauge::await_full_speed(double most_seconds) {
  constexpr double kSlow = 1.5;  // a power limit takes less than this
  const Clock::time_point deadline = seconds_from_now(most_seconds);
  double time_ns = probe_();
  while (best_ns_ > 0 && time_ns > kSlow * best_ns_ && Clock::now() < deadline) time_ns = probe_();
  const bool stays_slow = best_ns_ > 0 && time_ns > kSlow * best_ns_;
  if (stays_slow) warn(fmt::format("the GPU now runs at {:.0f}% of its earlier speed", 100 * best_ns_ / time_ns));
  if (best_ns_ == 0 || time_ns < best_ns_ || stays_slow) best_ns_ = time_ns;
}

}  // namespace vktune
