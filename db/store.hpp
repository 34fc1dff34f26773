#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "db/records.hpp"
#include "db/sqlite.hpp"
#include "generator/workload.hpp"

namespace vktune {

/// Opens a query on `devices d`. Its own columns follow.
constexpr std::string_view kSelectDevice =
    "SELECT d.name, d.vendor_id, d.device_id, d.driver, d.kind, d.cores, d.memory_bytes, ";

/// From those columns, and into `members` from the ones that follow.
template <typename Record, typename... Members>
Record read_record(const Row& row, Members Record::*... members) {
  Record record{
      .device = {.name = row.text(0), .vendor_id = row.integer(1), .device_id = row.integer(2), .driver = row.text(3)},
      .size = {.kind = parse_device_kind(row.text(4)), .cores = row.integer(5), .memory_bytes = row.integer(6)}};
  [[maybe_unused]] int column = 7;  // NOLINT(misc-const-correctness): with no members
  (row.read(column++, record.*members), ...);
  return record;
}

/// From the columns of `Store::measurement_columns`, which open the row.
Measurement read_measurement(const Row& row);

/// From those of `Store::statistics_columns`.
Statistics read_statistics(const Row& row, int first_column);

/// Of the measurements that keep a config from running.
constexpr std::string_view kIsFailure = "outcome IN ('wrong', 'crashed', 'timed_out')";

/// A tuning database. Each change is one transaction, so any number of processes may share the file, and a killed one
/// leaves no half of anything. docs/database.md has the tables.
class Store {
 public:
  using Mode = Connection::Mode;

  struct Run {
    std::int64_t id = 0;
    std::int64_t device_id = 0;
  };

  /// `write` creates or migrates the file. A foreign, damaged or newer file is an InputError, and is left as it is.
  Store(const std::filesystem::path& path, Mode mode);

  /// Throws InputError for an empty file, a damaged one, or one with rows that refer to none.
  void require_sound();

  /// For the rest of db/.
  Connection& connection() { return connection_; }

  /// The 14 of `measurements m` and `configs c`; and the last three of them, which an older file lacks.
  std::string measurement_columns() const;
  std::string_view statistics_columns() const;

  /// Of all devices, the newest first. An empty `problem` means all.
  std::vector<Winner> winners(const std::string& problem = "");

  /// Of a model of device: all on the configs that have ever failed there, and those on its winners.
  std::vector<Verification> verifications(const DeviceIdentity& device);

  /// Those of all devices that are not `ok`.
  std::vector<Verification> failures() { return verifications_where(std::string(kIsFailure), {}); }

  std::vector<DeviceCeilings> ceilings();
  void set_ceilings(const DeviceCeilings& measured);

  /// Of all devices.
  std::vector<StoredModel> models();
  void set_model(const StoredModel& model);

  std::vector<Baseline> baselines();

  /// Unless a later one is there. Returns whether it was stored.
  bool add_baseline(const Baseline& baseline, const Problem& problem);

  /// Records the device, the workloads and their problems.
  Run begin_run(const DeviceInfo& device, const std::vector<Workload>& workloads, double budget_seconds);
  void end_run(const Run& run, const std::string& status);

  /// Of the run's device and driver, from any run, in the order in which they were made.
  std::vector<Measurement> measurements(const Run& run, const std::string& problem);

  /// The times among those of a subject's problems, by problem.
  std::map<std::string, std::vector<Measurement>> timings(const Run& run, const Subject& subject);
  std::int64_t count_timings(const Run& run, const Subject& subject);

  /// For a problem that no workload has.
  void add_measurements(const Run& run, const Problem& problem, const std::vector<Measurement>& measurements);

  void add_measurement(const Run& run, const std::string& problem, const Measurement& measurement);
  void add_measurement(const Run& run, std::int64_t problem_id, const Measurement& measurement, const SqlValue& date);
  void set_winner(const Run& run, const Winner& winner);
  void remove_winner(const Run& run, const Winner& winner);

  /// Those that a measurement has found wrong. Returns their number.
  std::int64_t remove_refuted_winners();

  /// Makes the changes of `body` one transaction.
  void atomically(const std::function<void()>& body) { connection_.transaction(body); }

 private:
  std::vector<Verification> verifications_where(const std::string& condition, const SqlValues& values);

  Connection connection_;
  std::int64_t version_;  // a reader does not migrate
};

}  // namespace vktune
