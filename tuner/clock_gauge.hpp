#pragma once

#include <functional>

namespace vktune {

/// A driver may drop the GPU's clock to a fraction after a pause, and raise it only seconds later. This notices that by
/// a kernel of fixed work.
class ClockGauge {
 public:
  /// `probe` runs that kernel for a moment, and returns its nanoseconds.
  explicit ClockGauge(std::function<double()> probe) : probe_(std::move(probe)) {}

  /// Keeps the GPU busy until it is about as fast as it has been. After `most_seconds` it takes the speed as the new
  /// normal.
  void await_full_speed(double most_seconds = 4);

 private:
  std::function<double()> probe_;
  double best_ns_ = 0;
};

}  // namespace vktune
