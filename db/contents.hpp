#pragma once

// All that a database or an export holds, as plain data.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "db/records.hpp"
#include "generator/template_library.hpp"

namespace vktune {

struct DatedMeasurement {
  std::string problem;
  Measurement measurement;
  std::string measured_at;
};

struct StoredWorkload {
  std::string name;
  std::vector<std::pair<std::string, std::int64_t>> entries{};  // problems and their counts
};

struct StoredRun {
  DeviceIdentity device;
  DeviceSize size;
  std::string vktune_version{};
  double budget_seconds = 0;
  std::string status{};
  std::string started_at{};
  std::string finished_at{};
  std::vector<StoredWorkload> workloads{};
  std::vector<DatedMeasurement> measurements{};
};

struct Contents {
  std::vector<Winner> winners;
  std::vector<DeviceCeilings> ceilings{};
  std::vector<Verification> failures{};
  std::vector<StoredModel> models{};
  std::vector<Baseline> baselines{};  // an export has neither these nor runs
  std::vector<StoredRun> runs{};
};

enum class Detail : std::uint8_t { all, without_measurements };

bool is_sqlite_file(const std::filesystem::path& path);

/// Of a database, an export or the results of `vktune.versus`, which may be a stranger's. Throws InputError, with its
/// name, if it is missing, empty, cut short, damaged or of another kind.
Contents read_contents(const std::filesystem::path& path, Detail detail = Detail::all);

/// Why the manifests do not allow a winner, if they do not. Whether it suits a device is decided at dispatch.
std::optional<std::string> find_fault(const Winner& winner, const TemplateLibrary& library);

/// Whether its template has changed since.
bool is_outdated(const Winner& winner, const TemplateLibrary& library);

}  // namespace vktune
