#pragma once

#include <vector>

#include "generator/config.hpp"
#include "generator/problem.hpp"

namespace vktune {

struct TimedConfig {
  Config config;
  double time_ns = 0;
};

/// The configs that were timed on one problem, winners and losers alike.
struct Lesson {
  ProblemPtr problem;
  std::vector<TimedConfig> timings{};
};

}  // namespace vktune
