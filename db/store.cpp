#include "db/store.hpp"

#include "db/schema.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

SqlValue real_if(bool present, double value) {
  return present ? SqlValue(value) : SqlValue(nullptr);
}

}  // namespace

Store::Store(const std::filesystem::path& path, Mode mode) : connection_(path, mode) {
  const std::int64_t version = schema_version(connection_);
  if (mode == Mode::read) {
    is_empty_ = version == 0;
    return;
  }
  // Writing into a damaged file would lose what a repair could still save.
  connection_.run("PRAGMA quick_check(1)", {}, [&](const Row& row) {
    if (row.text(0) != "ok") fail<InputError>("{} is damaged: {}", connection_.name(), printable(row.text(0)));
  });
  connection_.enable_write_ahead_log();
  connection_.run_script("PRAGMA foreign_keys = ON");
  migrate(connection_);
}

void Store::atomically(const std::function<void()>& body) {
  if (std::exchange(in_transaction_, true)) {
    body();
    return;
  }
  const std::unique_ptr<bool, void (*)(bool*)> reset(&in_transaction_, [](bool* flag) { *flag = false; });
  connection_.transaction(body);
}

std::vector<Winner> Store::winners(const std::string& problem) {
  std::vector<Winner> winners;
  if (is_empty_) return winners;
  connection_.run(
      "SELECT d.name, d.vendor_id, d.device_id, d.driver, p.key, c.text, w.template_hash, w.time_ns, f.text, "
      "w.default_time_ns FROM winners w JOIN devices d ON d.id = w.device_id JOIN problems p ON p.id = w.problem_id "
      "JOIN configs c ON c.id = w.config_id JOIN configs f ON f.id = w.default_config_id "
      "WHERE w.time_ns > 0 AND " +
          std::string(problem.empty() ? "'' = ?" : "p.key = ?") + " ORDER BY w.run_id DESC, p.id",
      {problem}, [&](const Row& row) {
        winners.push_back({.device = {.name = row.text(0),
                                      .vendor_id = row.integer(1),
                                      .device_id = row.integer(2),
                                      .driver = row.text(3)},
                           .problem = row.text(4),
                           .config = row.text(5),
                           .template_hash = row.text(6),
                           .time_ns = row.real(7),
                           .default_config = row.text(8),
                           .default_time_ns = row.real(9)});
      });
  return winners;
}

Store::Run Store::begin_run(const DeviceInfo& device, const std::vector<Workload>& workloads, double budget_seconds) {
  Run run;
  const DeviceIdentity& identity = device.identity;
  atomically([&] {
    run.device_id = connection_.integer(
        "INSERT INTO devices (name, vendor_id, device_id, driver, kind, cores, memory_bytes) VALUES (?, ?, ?, ?, ?, ?, "
        "?) "
        "ON CONFLICT DO UPDATE SET name = excluded.name RETURNING id",
        {identity.name, identity.vendor_id, identity.device_id, identity.driver, std::string(to_string(device.kind)),
         device.cores, static_cast<std::int64_t>(device.memory_bytes)});
    run.id = connection_.integer("INSERT INTO runs (device_id, vktune_version, budget_s) VALUES (?, ?, ?) RETURNING id",
                                 {run.device_id, VKTUNE_VERSION, budget_seconds});
    for (const Workload& workload : workloads) {
      const std::int64_t id = connection_.integer("INSERT INTO workloads (run_id, name) VALUES (?, ?) RETURNING id",
                                                  {run.id, workload.name});
      std::int64_t position = 0;
      for (const WorkloadEntry& entry : workload.entries) {
        connection_.run("INSERT INTO workload_problems VALUES (?, ?, ?, ?)",
                        {id, position++, intern_problem(*entry.problem), entry.count});
      }
    }
  });
  return run;
}

void Store::end_run(const Run& run, const std::string& status) {
  atomically([&] {
    connection_.run("UPDATE runs SET status = ?, finished_at = strftime('%Y-%m-%dT%H:%M:%fZ', 'now') WHERE id = ?",
                    {status, run.id});
  });
}

std::vector<Measurement> Store::measurements(const Run& run, const std::string& problem) {
  std::vector<Measurement> measurements;
  connection_.run(
      "SELECT c.text, template_hash, stage, outcome, time_ns, min_ns, max_ns, samples, max_error, message, score_ns "
      "FROM measurements m JOIN configs c ON c.id = config_id WHERE device_id = ? AND problem_id = ? ORDER BY m.id",
      {run.device_id, problem_id(problem)}, [&](const Row& row) {
        measurements.push_back({.config = row.text(0),
                                .template_hash = row.text(1),
                                .is_final = row.text(2) == "final",
                                .trial = {.outcome = parse_outcome(row.text(3)),
                                          .time_ns = row.real(4),
                                          .min_ns = row.real(5),
                                          .max_ns = row.real(6),
                                          .samples = row.integer(7),
                                          .max_error = row.real(8),
                                          .message = row.text(9)},
                                .score_ns = row.real(10)});
      });
  return measurements;
}

void Store::add_measurement(const Run& run, const std::string& problem, const Measurement& measurement) {
  const Trial& trial = measurement.trial;
  const bool ok = trial.outcome == Outcome::ok;
  atomically([&] {
    connection_.run(
        "INSERT INTO measurements (run_id, device_id, problem_id, config_id, template_hash, stage, outcome, time_ns, "
        "min_ns, max_ns, score_ns, samples, max_error, message) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
        "nullif(?, ''))",
        {run.id, run.device_id, problem_id(problem), intern_config(measurement.config), measurement.template_hash,
         measurement.is_final ? "final" : "search", std::string(to_string(trial.outcome)), real_if(ok, trial.time_ns),
         real_if(ok, trial.min_ns), real_if(ok, trial.max_ns), real_if(ok, measurement.score_ns), trial.samples,
         real_if(ok || trial.outcome == Outcome::wrong, trial.max_error), trial.message});
  });
}

void Store::set_winner(const Run& run, const Winner& winner) {
  atomically([&] {
    connection_.run("INSERT OR REPLACE INTO winners VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    {run.device_id, problem_id(winner.problem), run.id, intern_config(winner.config),
                     winner.template_hash, winner.time_ns, intern_config(winner.default_config),
                     real_if(winner.default_time_ns > 0, winner.default_time_ns)});
  });
}

void Store::remove_winner(const Run& run, const Winner& winner) {
  atomically([&] {
    connection_.run("DELETE FROM winners WHERE device_id = ? AND problem_id = ? AND config_id = ?",
                    {run.device_id, problem_id(winner.problem), intern_config(winner.config)});
  });
}

std::int64_t Store::problem_id(const std::string& key) {
  return connection_.integer("SELECT id FROM problems WHERE key = ?", {key});
}

std::int64_t Store::intern_problem(const Problem& problem) {
  if (const std::int64_t known = problem_id(problem.key()); known != 0) return known;
  const std::int64_t id =
      connection_.integer("INSERT INTO problems (key, family, dtype, flops, bytes) VALUES (?, ?, ?, ?, ?) RETURNING id",
                          {problem.key(), std::string(problem.family()), std::string(to_string(problem.dtype())),
                           problem.flops(), problem.bytes()});
  for (const Field& field : problem.fields()) {
    const auto* number = std::get_if<std::int64_t>(&field.value);
    const SqlValue value = number == nullptr ? SqlValue(field.text()) : SqlValue(*number);
    connection_.run("INSERT INTO problem_fields VALUES (?, ?, ?)", {id, field.name, value});
  }
  create_family_view(connection_, problem);
  return id;
}

std::int64_t Store::intern_config(const std::string& text) {
  if (const std::int64_t known = connection_.integer("SELECT id FROM configs WHERE text = ?", {text}); known != 0)
    return known;
  const std::size_t colon = text.find(':');
  const std::int64_t id = connection_.integer("INSERT INTO configs (text, template) VALUES (?, ?) RETURNING id",
                                              {text, text.substr(0, colon)});
  if (colon == std::string::npos) return id;
  for (const auto& [name, value] : split_assignments(text.substr(colon + 1))) {
    connection_.run("INSERT INTO config_parameters VALUES (?, ?, ?)", {id, name, value});
  }
  return id;
}

}  // namespace vktune
