#pragma once

#include <span>
#include <vector>

#include "generator/cost/network.hpp"

namespace vktune {

/// A measurement, as a network sees it.
struct Example {
  std::size_t network = 0;
  Outline outline{};  // standardized
  float log_ns = 0;
};

/// Those of one problem.
using Examples = std::vector<Example>;

/// Trains one member of all a subject's networks together, since what counts is how their predictions for one problem
/// compare. The time grows with `most_predictions`. The same arguments give the same weights.
void train(std::span<Network> networks, std::size_t member, std::span<const Examples> problems,
           std::size_t most_predictions, bool is_warm);

}  // namespace vktune
