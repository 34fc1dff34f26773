#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "db/prune.hpp"
#include "support/clock.hpp"
#include "tuner/fleet.hpp"

namespace vktune::cli {

/// The command line, as given.
struct Options {
  Clock::time_point start = Clock::now();
  std::string device = "0";
  std::vector<std::string> templates;
  std::vector<std::string> workloads;
  std::vector<std::string> problems;
  std::vector<std::string> ops;
  std::optional<std::string> dtypes;
  std::optional<std::string> budget;
  std::optional<std::string> time_limit;
  std::optional<std::string> database;
  std::vector<std::string> only;
  std::vector<std::string> fixed;
  Strategy strategy = Strategy::guided;
  std::optional<std::string> shard;
  std::optional<std::string> config;
  bool json = false;
  std::string format;
  std::string threshold = "5%";
  bool is_strict = false;
  std::optional<int> pass;
  std::optional<std::string> out;
  std::vector<std::string> files;
  std::string gpu;
  bool lists_winners = false;
  PruneOptions pruning;
};

/// With the kernels of --template.
TemplateLibrary load_library(const Options& options);

/// What --device, --workload, --problem and --dtype select: a team for each kind of device.
/// It reads the workloads before it looks for a device, so that bad input is reported on any machine.
std::vector<Team> resolve_teams(const Options& options, const TemplateLibrary& library);

/// What --device selects, with no workloads.
std::vector<Team> resolve_devices(const Options& options);

/// What the flags select for a command that takes one device.
struct Target {
  DeviceInfo device;
  int index = 0;
  std::vector<Workload> workloads;

  /// Those of all workloads, in order.
  std::vector<WorkloadEntry> entries() const;
};

Target resolve_target(const Options& options, const TemplateLibrary& library);

std::optional<std::filesystem::path> database_path(const Options& options);
std::filesystem::path required_database_path(const Options& options);

/// The value of a duration flag.
double seconds_or(const std::optional<std::string>& text, const char* flag, double fallback);

}  // namespace vktune::cli
