#pragma once

#include <optional>
#include <string>

#include "runtime/selection/selector.hpp"
#include "tuner/measurer.hpp"

namespace vktune {

struct BenchResult {
  Trial chosen;
  std::string default_config;
  double default_time_ns = 0;  // 0 if the default failed
};

/// Verifies a config and times it in turns with the default, for about `seconds`. Both must have been prepared.
BenchResult bench(const SearchSpace& space, const Config& config, const DeviceInfo& device, Measurer& measurer,
                  double seconds);

}  // namespace vktune
