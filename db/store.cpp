#include "db/store.hpp"

#include <algorithm>

#include "db/schema.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::string_view kTimingsOfSubject =
    "FROM problems p CROSS JOIN measurements m ON m.device_id = ?1 AND m.problem_id = p.id JOIN configs c ON c.id = "
    "m.config_id "
    "WHERE p.family = ?2 AND replace(p.dtype, 'bf16', 'f16') = ?3 AND m.outcome = 'ok' AND m.score_ns > 0";

SqlValue real_if(bool present, double value) {
  return present ? SqlValue(value) : SqlValue(nullptr);
}

SqlValue integer_or_null(std::optional<std::int64_t> value) {
  return value ? SqlValue(*value) : SqlValue(nullptr);
}

}  // namespace

Statistics read_statistics(const Row& row, int first_column) {
  Statistics statistics;
  for (const StatisticKind& kind : kStatisticKinds) statistics.*kind.value = row.integer_or_null(first_column++);
  return statistics;
}

Measurement read_measurement(const Row& row) {
  return {.config = row.text(0),
          .template_hash = row.text(1),
          .is_final = row.text(2) == "final",
          .trial = {.outcome = parse_outcome(row.text(3)),
                    .time_ns = row.real(4),
                    .min_ns = row.real(5),
                    .max_ns = row.real(6),
                    .samples = row.integer(7),
                    .max_error = row.real(8),
                    .message = row.text(9),
                    .statistics = read_statistics(row, 11)},
          .score_ns = row.real(10)};
}

Store::Store(const std::filesystem::path& path, Mode mode)
    : connection_(path, mode), version_(schema_version(connection_)) {
  if (mode != Mode::write) return;
  // Writing into a damaged file would lose what a repair could still save.
  connection_.require_intact();
  connection_.choose_journal();
  connection_.run_script("PRAGMA foreign_keys = ON");
  migrate(connection_);
  version_ = std::ssize(migrations());
}

std::string_view Store::statistics_columns() const {
  return version_ < 3 ? "NULL, NULL, NULL" : "m.registers, m.spills, m.shared_bytes";
}

std::string Store::measurement_columns() const {
  return fmt::format(
      "c.text, m.template_hash, m.stage, m.outcome, m.time_ns, m.min_ns, m.max_ns, m.samples, m.max_error, m.message, "
      "m.score_ns, {}",
      statistics_columns());
}

void Store::require_sound() {
  if (version_ == 0) fail<InputError>("{} is not a vktune database: it is empty", connection_.name());
  connection_.require_intact();
  connection_.run("PRAGMA foreign_key_check", {}, [&](const Row& row) {
    fail<InputError>("{} is damaged: a row of {} refers to none of {}", connection_.name(), quote(row.text(0)),
                     quote(row.text(2)));
  });
}

std::vector<Winner> Store::winners(const std::string& problem) {
  std::vector<Winner> winners;
  if (version_ == 0) return winners;
  connection_.run(
      std::string(kSelectDevice) +
          "p.key, c.text, "
          "w.template_hash, w.time_ns, f.text, w.default_time_ns FROM winners w JOIN devices d ON d.id = w.device_id "
          "JOIN problems p ON p.id = w.problem_id JOIN configs c ON c.id = w.config_id "
          "JOIN configs f ON f.id = w.default_config_id JOIN runs r ON r.id = w.run_id WHERE w.time_ns > 0 AND " +
          std::string(problem.empty() ? "'' = ?" : "p.key = ?") +
          " ORDER BY r.started_at DESC, d.driver DESC, d.vendor_id, d.device_id, p.key",
      {problem}, [&](const Row& row) {
        winners.push_back(read_record(row, &Winner::problem, &Winner::config, &Winner::template_hash, &Winner::time_ns,
                                      &Winner::default_config, &Winner::default_time_ns));
      });
  return winners;
}

std::vector<Verification> Store::verifications_where(const std::string& condition, const SqlValues& values) {
  std::vector<Verification> found;
  if (version_ == 0) return found;
  const std::string query = fmt::format(
      "{} p.key, c.text, m.template_hash, max(m.message), m.outcome FROM measurements m "
      "JOIN devices d ON d.id = m.device_id JOIN problems p ON p.id = m.problem_id JOIN configs c ON c.id = "
      "m.config_id "
      "WHERE {} GROUP BY m.device_id, p.key, c.text, m.template_hash, m.outcome",
      kSelectDevice, condition);
  connection_.run(query, values, [&](const Row& row) {
    found.push_back(read_record(row, &Verification::problem, &Verification::config, &Verification::template_hash,
                                &Verification::message));
    found.back().outcome = parse_outcome(row.text(11));
  });
  return found;
}

std::vector<Verification> Store::verifications(const DeviceIdentity& device) {
  std::vector<Verification> found = verifications_where(
      // Only a file with failures is read whole.
      fmt::format(
          "d.vendor_id = ? AND d.device_id = ? AND ({0} OR outcome = 'ok') AND m.id IN ("
          "SELECT o.id FROM (SELECT DISTINCT config_id FROM measurements WHERE {0}) CROSS JOIN measurements o USING "
          "(config_id) "
          "UNION ALL SELECT o.id FROM winners CROSS JOIN measurements o USING (device_id, problem_id, config_id))",
          kIsFailure),
      {device.vendor_id, device.device_id});
  std::erase_if(found, [&](const Verification& each) { return !each.device.same_model(device); });
  return found;
}

std::vector<DeviceCeilings> Store::ceilings() {
  std::vector<DeviceCeilings> all;
  if (version_ < 2) return all;
  const std::string query =
      "c.name, c.value FROM ceilings c JOIN devices d ON d.id = c.device_id "
      "WHERE c.value BETWEEN 1e-30 AND 1e30 ORDER BY d.id DESC";
  connection_.run(std::string(kSelectDevice) + query, {}, [&](const Row& row) {
    const auto own = read_record<DeviceCeilings>(row);
    if (all.empty() || all.back().device.key() != own.device.key()) all.push_back(own);
    const auto* const kind = std::ranges::find(kCeilingKinds, row.text(7), &CeilingKind::name);
    if (kind != kCeilingKinds.end()) all.back().ceilings.*kind->value = row.real(8);
  });
  return all;
}

void Store::set_ceilings(const DeviceCeilings& measured) {
  atomically([&] {
    const std::int64_t device = intern_device(connection_, measured.device, measured.size);
    connection_.run("DELETE FROM ceilings WHERE device_id = ?", {device});
    for (const CeilingKind& kind : kCeilingKinds) {
      if (const double value = measured.ceilings.*kind.value; value > 0)
        connection_.run("INSERT INTO ceilings VALUES (?, ?, ?)", {device, std::string(kind.name), value});
    }
  });
}

std::vector<StoredModel> Store::models() {
  std::vector<StoredModel> all;
  if (version_ < 4) return all;
  const std::string query =
      "m.body, m.family, m.dtype FROM models m JOIN devices d ON d.id = m.device_id ORDER BY d.id DESC";
  connection_.run(std::string(kSelectDevice) + query, {}, [&](const Row& row) {
    all.push_back(read_record(row, &StoredModel::body));
    all.back().subject =
        Subject::of(row.text(8), with_context(connection_.name(), [&] { return parse_dtype(row.text(9)); }));
  });
  return all;
}

void Store::set_model(const StoredModel& model) {
  atomically([&] {
    connection_.run("INSERT OR REPLACE INTO models VALUES (?, ?, ?, ?)",
                    {intern_device(connection_, model.device, model.size), model.subject.family,
                     std::string(to_string(model.subject.dtype)), model.body});
  });
}

std::vector<Baseline> Store::baselines() {
  std::vector<Baseline> all;
  if (version_ < 2) return all;
  const std::string query =
      "p.key, b.name, b.time_ns, b.measured_at, b.own_config, b.own_time_ns FROM baselines b "
      "JOIN devices d ON d.id = b.device_id JOIN problems p ON p.id = b.problem_id WHERE b.time_ns > 0";
  connection_.run(std::string(kSelectDevice) + query, {}, [&](const Row& row) {
    all.push_back(read_record(row, &Baseline::problem, &Baseline::name, &Baseline::time_ns, &Baseline::measured_at,
                              &Baseline::own_config, &Baseline::own_time_ns));
  });
  return all;
}

bool Store::add_baseline(const Baseline& baseline, const Problem& problem) {
  std::int64_t stored = 0;
  atomically([&] {
    stored = connection_.integer(
        "INSERT INTO baselines VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE "
        "SET (name, time_ns, measured_at, own_config, own_time_ns) = (?3, ?4, ?5, ?6, ?7) "
        "WHERE (measured_at, name, -time_ns) < (?5, ?3, -?4) RETURNING 1",
        {intern_device(connection_, baseline.device, baseline.size), intern_problem(connection_, problem),
         baseline.name, baseline.time_ns, baseline.measured_at, baseline.own_config,
         real_if(baseline.own_time_ns > 0, baseline.own_time_ns)});
  });
  return stored != 0;
}

Store::Run Store::begin_run(const DeviceInfo& device, const std::vector<Workload>& workloads, double budget_seconds) {
  Run run;
  atomically([&] {
    run.device_id = intern_device(connection_, device.identity, size_of(device));
    run.id = connection_.integer("INSERT INTO runs (device_id, vktune_version, budget_s) VALUES (?, ?, ?) RETURNING id",
                                 {run.device_id, VKTUNE_VERSION, budget_seconds});
    for (const Workload& workload : workloads) {
      const std::int64_t id = connection_.integer("INSERT INTO workloads (run_id, name) VALUES (?, ?) RETURNING id",
                                                  {run.id, workload.name});
      std::int64_t position = 0;
      for (const WorkloadEntry& entry : workload.entries) {
        connection_.run("INSERT INTO workload_problems VALUES (?, ?, ?, ?)",
                        {id, position++, intern_problem(connection_, *entry.problem), entry.count});
      }
    }
  });
  return run;
}

void Store::end_run(const Run& run, const std::string& status) {
  connection_.run("UPDATE runs SET status = ?, finished_at = strftime('%Y-%m-%dT%H:%M:%fZ', 'now') WHERE id = ?",
                  {status, run.id});
}

std::vector<Measurement> Store::measurements(const Run& run, const std::string& problem) {
  std::vector<Measurement> measurements;
  connection_.run(fmt::format("SELECT {} FROM measurements m JOIN configs c ON c.id = config_id "
                              "WHERE device_id = ? AND problem_id = ? ORDER BY m.id",
                              measurement_columns()),
                  {run.device_id, find_problem(connection_, problem)},
                  [&](const Row& row) { measurements.push_back(read_measurement(row)); });
  return measurements;
}

std::map<std::string, std::vector<Measurement>> Store::timings(const Run& run, const Subject& subject) {
  std::map<std::string, std::vector<Measurement>> found;
  connection_.run(fmt::format("SELECT {}, p.key {} ORDER BY m.id", measurement_columns(), kTimingsOfSubject),
                  {run.device_id, subject.family, std::string(to_string(subject.dtype))},
                  [&](const Row& row) { found[row.text(14)].push_back(read_measurement(row)); });
  return found;
}

std::int64_t Store::count_timings(const Run& run, const Subject& subject) {
  return connection_.integer(
      fmt::format("SELECT count(*) FROM (SELECT DISTINCT m.problem_id, m.config_id {})", kTimingsOfSubject),
      {run.device_id, subject.family, std::string(to_string(subject.dtype))});
}

void Store::add_measurements(const Run& run, const Problem& problem, const std::vector<Measurement>& measurements) {
  atomically([&] {
    const std::int64_t id = intern_problem(connection_, problem);
    for (const Measurement& measurement : measurements) add_measurement(run, id, measurement, nullptr);
  });
}

void Store::add_measurement(const Run& run, const std::string& problem, const Measurement& measurement) {
  add_measurement(run, find_problem(connection_, problem), measurement, nullptr);
}

void Store::add_measurement(const Run& run, std::int64_t problem_id, const Measurement& measurement,
                            const SqlValue& date) {
  const Trial& trial = measurement.trial;
  const bool ok = trial.outcome == Outcome::ok;
  atomically([&] {
    connection_.run(
        "INSERT INTO measurements (run_id, device_id, problem_id, config_id, template_hash, stage, outcome, time_ns, "
        "min_ns, max_ns, score_ns, samples, max_error, message, measured_at, registers, spills, shared_bytes) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''), "
        "coalesce(?, strftime('%Y-%m-%dT%H:%M:%fZ', 'now')), ?, ?, ?)",
        {run.id, run.device_id, problem_id, intern_config(connection_, measurement.config), measurement.template_hash,
         measurement.is_final ? "final" : "search", std::string(to_string(trial.outcome)), real_if(ok, trial.time_ns),
         real_if(ok, trial.min_ns), real_if(ok, trial.max_ns), real_if(ok, measurement.score_ns), trial.samples,
         real_if(ok || trial.outcome == Outcome::wrong, trial.max_error), trial.message, date,
         integer_or_null(trial.statistics.registers), integer_or_null(trial.statistics.spills),
         integer_or_null(trial.statistics.shared_bytes)});
  });
}

void Store::set_winner(const Run& run, const Winner& winner) {
  atomically([&] {
    connection_.run(
        "INSERT OR REPLACE INTO winners VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        {run.device_id, find_problem(connection_, winner.problem), run.id, intern_config(connection_, winner.config),
         winner.template_hash, winner.time_ns, intern_config(connection_, winner.default_config),
         real_if(winner.default_time_ns > 0, winner.default_time_ns)});
  });
}

void Store::remove_winner(const Run& run, const Winner& winner) {
  atomically([&] {
    connection_.run(
        "DELETE FROM winners WHERE device_id = ? AND problem_id = ? AND config_id = ?",
        {run.device_id, find_problem(connection_, winner.problem), intern_config(connection_, winner.config)});
  });
}

std::int64_t Store::remove_refuted_winners() {
  connection_.run_script(
      "DELETE FROM winners AS w WHERE EXISTS (SELECT 1 FROM measurements m WHERE m.outcome = 'wrong' AND "
      "(m.device_id, m.problem_id, m.config_id, m.template_hash) = (w.device_id, w.problem_id, w.config_id, "
      "w.template_hash))");
  return connection_.integer("SELECT changes()");
}

}  // namespace vktune
