#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "generator/device_info.hpp"
#include "generator/workload.hpp"
#include "support/clock.hpp"

namespace vktune::cli {

/// The command line, as given.
struct Options {
  Clock::time_point start = Clock::now();
  int device = 0;
  std::vector<std::string> workloads;
  std::vector<std::string> problems;
  std::vector<std::string> ops;
  std::optional<std::string> dtypes;
  std::optional<std::string> budget;
  std::optional<std::string> time_limit;
  std::optional<std::string> database;
  std::vector<std::string> only;
  std::optional<std::string> config;
  bool json = false;
  std::string format = "glsl";
  std::optional<int> pass;
  std::optional<std::string> out;
};

/// What --device, --workload, --problem and --dtype select.
struct Target {
  DeviceInfo device;
  std::vector<Workload> workloads;

  /// Those of all workloads, in order.
  std::vector<WorkloadEntry> entries() const;
};

/// Reads the workloads before it looks for the device, so that bad input is reported on any machine.
/// Says on stderr what it leaves out, and if the device is a CPU.
Target resolve_target(const Options& options);

std::optional<std::filesystem::path> database_path(const Options& options);

/// The value of a duration flag.
double seconds_or(const std::optional<std::string>& text, const char* flag, double fallback);

}  // namespace vktune::cli
