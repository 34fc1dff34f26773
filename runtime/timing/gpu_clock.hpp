#pragma once

// Measuring on the GPU's own clock.

#include <functional>
#include <memory>

#include "runtime/engine.hpp"
#include "runtime/timing/race.hpp"

namespace vktune {

/// An engine that submits only whole batches, so that the host leaves no gaps in a sample.
std::shared_ptr<Engine> open_for_timing(int device);

/// Times by GPU timestamps. `run` queues one run of a contestant.
Sampler timestamp_sampler(Engine& engine, std::function<void(std::size_t contestant)> run);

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
