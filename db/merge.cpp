#include "db/merge.hpp"

#include <map>
#include <set>

#include "db/contents.hpp"
#include "db/export_file.hpp"
#include "db/schema.hpp"
#include "db/store.hpp"
#include "generator/cost/cost_model.hpp"
#include "generator/workload.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

namespace fs = std::filesystem;

/// Only what has passed through the parsers of problems and configs reaches the target.
class Merger {
 public:
  Merger(Store& target, const TemplateLibrary& library)
      : store_(&target), sql_(&target.connection()), library_(&library) {
    for (const Winner& winner : target.winners()) standing_.emplace(winner.place(), winner);
    for (const StoredModel& model : target.models()) models_.emplace(model.place(), model);
  }

  void add_run(const StoredRun& run, const std::string& file) {
    const std::int64_t device = device_id(run.device, run.size);
    const SqlValues identity = {device, run.started_at, run.vktune_version, run.budget_seconds};
    // Jobs that start together may share all of those, but not their problems.
    const std::string first = run.workloads.empty() ? "" : run.workloads[0].entries[0].first;
    std::int64_t id = 0;
    sql_->run(
        "SELECT r.id, (SELECT p.key FROM workloads w JOIN workload_problems e ON e.workload_id = w.id JOIN problems p "
        "ON "
        "p.id = e.problem_id WHERE w.run_id = r.id ORDER BY w.id, e.position) FROM runs r "
        "WHERE device_id = ? AND started_at = ? AND vktune_version = ? AND budget_s = ?",
        identity, [&](const Row& row) {
          if (row.text(1) == first || problem_id(first) == 0) id = row.integer(0);
        });
    if (id == 0) {
      id = sql_->integer(
          "INSERT INTO runs (device_id, started_at, vktune_version, budget_s) VALUES (?, ?, ?, ?) RETURNING id",
          identity);
      for (const StoredWorkload& workload : run.workloads) add_workload(id, workload);
    }
    sql_->run("UPDATE runs SET status = ?, finished_at = nullif(?, '') WHERE id = ? AND status = 'started'",
              {run.status, run.finished_at, id});
    add_measurements({.id = id, .device_id = device}, run, file);
  }

  void add_winner(Winner winner, const std::string& file) {
    if (const auto fault = find_fault(winner, *library_)) {
      report.left_out.push_back(fmt::format("{}: the winner of {}: {}", file, quote(winner.problem), *fault));
      return;
    }
    winner.problem = parse_problem(winner.problem, library_->own_families())->key();
    winner.config = config_text(winner.config).value_or("");
    const std::optional<std::string> default_config = config_text(winner.default_config);
    winner.default_config = default_config.value_or(winner.config);
    if (!default_config) winner.default_time_ns = 0;
    const std::int64_t device = device_id(winner.device, winner.size);
    const auto holder = standing_.find(winner.place());
    if (has_failed(device, winner) ||
        (holder != standing_.end() && merit(device, holder->second) <= merit(device, winner))) {
      ++report.passed_over;
      return;
    }
    ++(holder == standing_.end() ? report.added : report.replaced);
    problem_id(winner.problem);
    store_->set_winner({.id = run_for_winners(device), .device_id = device}, winner);
    standing_.insert_or_assign(winner.place(), winner);
  }

  /// An export's come with no run.
  void add_failure(const Verification& failure, const std::string& file) {
    const std::int64_t problem = problem_id(failure.problem);
    const std::optional<std::string> config = config_text(failure.config);
    if (problem == 0 || !config) {
      report.left_out.push_back(
          fmt::format("{}: the failure of {}, which no manifest has", file, quote(failure.config)));
      return;
    }
    const std::int64_t device = device_id(failure.device, failure.size);
    if (has_measurement(device, problem, *config, failure.template_hash, failure.outcome)) return;
    store_->add_measurement({.id = run_for_winners(device), .device_id = device}, problem,
                            {.config = *config,
                             .template_hash = failure.template_hash,
                             .trial = {.outcome = failure.outcome, .message = failure.message}},
                            nullptr);
    ++report.measurements;
  }

  /// The better of each stays, since a disturbance can only lower a ceiling.
  void add_ceilings(DeviceCeilings measured) {
    device_id(measured.device, measured.size);
    for (const DeviceCeilings& known : store_->ceilings()) {
      if (known.device.key() == measured.device.key()) measured.ceilings.raise_to(known.ceilings);
    }
    store_->set_ceilings(measured);
  }

  void add_model(const StoredModel& model) {
    device_id(model.device, model.size);
    const auto holder = models_.find(model.place());
    if (holder != models_.end() && merit(holder->second) <= merit(model)) return;
    store_->set_model(model);
    models_.insert_or_assign(model.place(), model);
    ++report.models;
  }

  void add_baseline(const Baseline& baseline, const std::string& file) {
    const ProblemPtr problem = parse_stored_problem(baseline.problem, library_->own_families());
    if (!problem) {
      report.left_out.push_back(
          fmt::format("{}: the baseline of {}, which is no problem", file, quote(baseline.problem)));
      return;
    }
    device_id(baseline.device, baseline.size);
    report.baselines += store_->add_baseline(baseline, *problem) ? 1 : 0;
  }

  MergeReport report;

 private:
  /// The lowest wins. It is a total order, which is what makes the result the same in any order of the files.
  std::tuple<bool, bool, double, std::string, std::string, std::string, double> merit(std::int64_t device,
                                                                                      const Winner& winner) {
    return {find_fault(winner, *library_) || has_failed(device, winner),
            is_outdated(winner, *library_),
            exported_time(winner.time_ns),
            winner.config,
            winner.template_hash,
            winner.default_config,
            exported_time(winner.default_time_ns)};
  }

  std::tuple<bool, std::int64_t, std::string> merit(const StoredModel& stored) const {
    const CostModel model = stored.parse();
    return {model.is_outdated(*library_), -model.measurements, stored.body};
  }

  bool has_measurement(std::int64_t device, std::int64_t problem, const std::string& config, const std::string& hash,
                       Outcome outcome) {
    return sql_->integer(
               "SELECT count(*) FROM measurements JOIN configs c ON c.id = config_id WHERE device_id = ? AND "
               "problem_id = ? AND c.text = ? AND template_hash = ? AND outcome = ?",
               {device, problem, config, hash, std::string(to_string(outcome))}) > 0;
  }

  bool has_failed(std::int64_t device, const Winner& winner) {
    return has_measurement(device, find_problem(*sql_, winner.problem), winner.config, winner.template_hash,
                           Outcome::wrong);
  }

  /// Where files describe one device differently, the greatest description stays.
  std::int64_t device_id(const DeviceIdentity& device, const DeviceSize& size) {
    const std::int64_t id = intern_device(*sql_, device, size);
    sql_->run(
        "UPDATE devices SET (cores, memory_bytes, name, kind) = (?1, ?2, ?3, ?4) "
        "WHERE id = ?5 AND (cores, memory_bytes, name, kind) < (?1, ?2, ?3, ?4)",
        {size.cores, size.memory_bytes, device.name, std::string(to_string(size.kind)), id});
    return id;
  }

  /// 0 for one that this version cannot parse.
  std::int64_t problem_id(const std::string& key) {
    const auto [known, is_new] = problems_.try_emplace(key, 0);
    const ProblemPtr problem = is_new ? parse_stored_problem(key, library_->own_families()) : nullptr;
    if (problem) known->second = intern_problem(*sql_, *problem);
    return known->second;
  }

  std::optional<std::string> config_text(const std::string& text) const {
    const std::optional<Config> config = library_->adapt_config(text);
    return config ? std::optional(config->text()) : std::nullopt;
  }

  /// It is dated before all others, so that the time of a merge decides nothing.
  std::int64_t run_for_winners(std::int64_t device) {
    const std::int64_t id = sql_->integer("SELECT id FROM runs WHERE device_id = ? AND status = 'imported'", {device});
    if (id != 0) return id;
    return sql_->integer(
        "INSERT INTO runs (device_id, vktune_version, budget_s, status, started_at) "
        "VALUES (?, ?, 0, 'imported', '1970-01-01T00:00:00.000Z') RETURNING id",
        {device, VKTUNE_VERSION});
  }

  void add_workload(std::int64_t run, const StoredWorkload& workload) {
    const std::int64_t id =
        sql_->integer("INSERT INTO workloads (run_id, name) VALUES (?, ?) RETURNING id", {run, workload.name});
    for (std::int64_t position = 0; const auto& [key, count] : workload.entries) {
      if (const std::int64_t problem = problem_id(key); problem != 0)
        sql_->run("INSERT INTO workload_problems VALUES (?, ?, ?, ?)", {id, position++, problem, count});
    }
  }

  void add_measurements(const Store::Run& own, const StoredRun& run, const std::string& file) {
    std::multiset<std::tuple<std::int64_t, std::string, std::string>> present;
    sql_->run(
        "SELECT problem_id, c.text, measured_at FROM measurements JOIN configs c ON c.id = config_id WHERE run_id = ?",
        {own.id}, [&](const Row& row) { present.emplace(row.integer(0), row.text(1), row.text(2)); });
    std::int64_t refused = 0;
    for (auto [key, measurement, date] : run.measurements) {
      const std::int64_t problem = problem_id(key);
      const std::optional<std::string> config = config_text(measurement.config);
      if (problem == 0 || !config) {
        ++refused;
        continue;
      }
      // The source may be the target, whose configs are as they were written.
      if (present.extract({problem, measurement.config, date}) || present.extract({problem, *config, date})) continue;
      measurement.config = *config;
      store_->add_measurement(own, problem, measurement, date);
      ++report.measurements;
    }
    if (refused > 0)
      report.left_out.push_back(
          fmt::format("{}: {} measurements of problems or configs that no manifest has", file, refused));
  }

  Store* store_;
  Connection* sql_;
  const TemplateLibrary* library_;
  std::map<Winner::Place, Winner> standing_;
  std::map<StoredModel::Place, StoredModel> models_;
  std::map<std::string, std::int64_t> problems_;
};

}  // namespace

MergeReport merge(const fs::path& target, const std::vector<fs::path>& files, const TemplateLibrary& library) {
  std::vector<std::pair<std::string, Contents>> sources;
  for (const fs::path& file : files) sources.emplace_back(printable(file.string()), read_contents(file));
  Store store(target, Store::Mode::write);
  MergeReport report;
  store.atomically([&] {
    Merger merger(store, library);
    // First, so that a config that one file found wrong cannot come in as another's winner.
    for (const auto& [name, contents] : sources) {
      for (const StoredRun& run : contents.runs) merger.add_run(run, name);
    }
    for (const auto& [name, contents] : sources) {
      for (const Verification& failure : contents.failures) merger.add_failure(failure, name);
    }
    for (const auto& [name, contents] : sources) {
      for (const Winner& winner : contents.winners) merger.add_winner(winner, name);
      for (const DeviceCeilings& ceilings : contents.ceilings) merger.add_ceilings(ceilings);
      for (const StoredModel& model : contents.models) merger.add_model(model);
      for (const Baseline& baseline : contents.baselines) merger.add_baseline(baseline, name);
    }
    merger.report.refuted = store.remove_refuted_winners();
    report = std::move(merger.report);
  });
  return report;
}

}  // namespace vktune
