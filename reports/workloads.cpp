#include "reports/workloads.hpp"

#include <algorithm>

namespace vktune {
namespace {

/// By op and dtype.
std::map<std::string, Counts> parts_of(const StoredWorkload& workload) {
  std::map<std::string, Counts> parts;
  for (const auto& [key, count] : workload.entries) parts[op_of(key) + ' ' + dtype_of(key)][key] += count;
  return parts;
}

}  // namespace

std::string op_of(const std::string& key) {
  return key.substr(0, key.find(':'));
}

std::string dtype_of(const std::string& key) {
  constexpr std::string_view kField = "dtype=";
  const std::size_t field = key.rfind(kField);
  return field == std::string::npos ? "" : key.substr(field + kField.size());
}

std::map<std::string, Counts> current_workloads(const std::vector<StoredRun>& runs, const DeviceIdentity::Key& device) {
  std::multimap<std::string, const StoredRun*> by_date;
  for (const StoredRun& run : runs) {
    if (run.device.key() == device) by_date.emplace(run.started_at, &run);
  }
  std::map<std::string, std::vector<Counts>> standing;
  for (const auto& [date, run] : by_date) {
    for (const StoredWorkload& workload : run->workloads) {
      for (const auto& entry : parts_of(workload)) {
        const auto is_in_part = [&](const auto& problem) { return entry.second.contains(problem.first); };
        std::erase_if(standing[workload.name],
                      [&](const Counts& earlier) { return std::ranges::any_of(earlier, is_in_part); });
        standing[workload.name].push_back(entry.second);
      }
    }
  }
  std::map<std::string, Counts> workloads;
  for (auto& [name, parts] : standing) {
    for (Counts& part : parts) workloads[name].merge(part);
  }
  return workloads;
}

}  // namespace vktune
