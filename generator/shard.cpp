#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "generator/device_info.hpp"
#include "generator/workload.hpp"

namespace vktune {
namespace {

/// Count x time by key, for a nominal device.
std::map<std::string, double> step_times(const std::vector<Workload>& workloads) {
  constexpr double kLaunchSeconds = 1e-3;
  const DeviceInfo nominal;
  std::map<std::string, double> times;
  for (const Workload& workload : workloads) {
    for (const auto& [problem, count, origin] : workload.entries) {
      times[problem->key()] +=
          static_cast<double>(count) * (kLaunchSeconds + nominal.estimate_seconds(problem->flops(), problem->bytes()));
    }
  }
  return times;
}

}  // namespace

std::vector<Workload> shard(std::vector<Workload> workloads, std::size_t index, std::size_t count) {
  // A tuner splits its budget by the square root of those times. The heaviest problem goes to the lightest shard.
  std::multimap<double, std::string, std::greater<>> by_weight;
  for (const auto& [key, time] : step_times(workloads)) by_weight.emplace(std::sqrt(time), key);
  std::vector<double> loads(std::min(count, by_weight.size()));
  std::set<std::string> own;
  for (const auto& [weight, key] : by_weight) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += weight;
    if (std::cmp_equal(lightest - loads.begin(), index)) own.insert(key);
  }
  for (Workload& workload : workloads)
    std::erase_if(workload.entries, [&](const WorkloadEntry& entry) { return !own.contains(entry.problem->key()); });
  return workloads;
}

std::size_t count_distinct_problems(const std::vector<Workload>& workloads) {
  return step_times(workloads).size();
}

}  // namespace vktune
