#pragma once

#include <filesystem>
#include <vector>

#include "tuner/tuner.hpp"

namespace vktune {

/// Devices of one model and driver, whose results are interchangeable, and what they are to tune.
struct Team {
  DeviceInfo device;
  std::vector<int> indices;
  std::vector<Workload> workloads;
};

/// All devices work at once, each with a worker of its own, and a team's share its problems. Gives a result for each
/// team. Winners that the database loses meanwhile go to a `Rescue`.
std::vector<TuningResult> tune_teams(const std::vector<Team>& teams, const TemplateLibrary& library,
                                     const std::filesystem::path& database, TuningOptions options,
                                     double time_limit_seconds);

}  // namespace vktune
