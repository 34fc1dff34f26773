#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "db/records.hpp"

namespace vktune {

/// `repeats` back-to-back runs of one contestant, between two GPU timestamps.
struct Sample {
  std::size_t contestant = 0;
  int repeats = 1;
};

/// Runs samples in order without a pause, and returns the nanoseconds of each.
using Sampler = std::function<std::vector<double>(const std::vector<Sample>&)>;

/// Times contestants in turns, so that whatever the GPU's clock does, it does to all of them.
class Race {
 public:
  /// Warms each contestant up, and finds how many repeats make a sample long enough for the timestamps.
  Race(Sampler sampler, std::size_t contestants, double sample_ns = 300e3);

  /// As many rounds as take about `seconds`, within the bounds.
  void run(double seconds, int least_rounds, int most_rounds);

  /// Later rounds leave out those that have taken this many times as long as the best.
  void drop_behind(double factor);

  /// Keeps the GPU busy for about `seconds`, so that its clock is up.
  void warm_up(double seconds);

  /// Fills in the times. Before any round, they are those of the warm-up.
  void report(std::size_t contestant, Trial& trial) const;

 private:
  double round_seconds() const;
  std::vector<Sample> schedule(int rounds) const;

  Sampler sampler_;
  std::vector<Sample> round_;
  std::vector<double> first_ns_;
  std::vector<std::vector<double>> times_ns_;
};

}  // namespace vktune
