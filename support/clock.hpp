#pragma once

#include <chrono>

namespace vktune {

using Clock = std::chrono::steady_clock;

inline Clock::time_point seconds_from_now(double seconds) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

inline double seconds_until(Clock::time_point time) {
  return std::chrono::duration<double>(time - Clock::now()).count();
}

inline double seconds_since(Clock::time_point time) {
  return -seconds_until(time);
}

}  // namespace vktune
