#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "db/prune.hpp"
#include "support/clock.hpp"
#include "tuner/tuner.hpp"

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
  std::optional<std::size_t> candidates;
  bool json = false;
  bool is_verbose = false;
  bool shows_statistics = false;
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

/// The same as `resolve_teams`, for a command that takes one device.
Team resolve_target(const Options& options, const TemplateLibrary& library);

/// Those of all its workloads, in order.
std::vector<WorkloadEntry> entries_of(const Team& team);

std::optional<std::filesystem::path> database_path(const Options& options);
std::filesystem::path required_database_path(const Options& options);

/// The value of a duration flag.
double seconds_or(const std::optional<std::string>& text, const char* flag, double fallback);

/// Throws InputError if --out names a database, or a file that the command line has as an input.
void check_out(const Options& options);

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

/// The exit status of `run`. An exception, or output that cannot be written, becomes a message that begins with `name`.
int run_program(const char* name, int (*run)(int, char**), int argc, char** argv) noexcept;

}  // namespace vktune::cli
