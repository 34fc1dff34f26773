#pragma once

// Measuring on the GPU's own clock.

#include <functional>
#include <memory>

#include "db/ceilings.hpp"
#include "generator/template_library.hpp"
#include "runtime/engine.hpp"
#include "tuner/timing.hpp"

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

/// Runs the kernels of templates/peak/, for a second or two. Throws Error if one's result shows that it skipped work.
Ceilings measure_ceilings(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library);

/// For a ClockGauge. The library must outlive it.
std::function<double()> make_clock_probe(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library);

}  // namespace vktune
