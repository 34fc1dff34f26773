#include "db/contents.hpp"

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "db/export_file.hpp"
#include "db/store.hpp"
#include "generator/cost/cost_model.hpp"
#include "generator/workload.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

namespace fs = std::filesystem;

std::vector<StoredRun> read_runs(Store& store, Detail detail) {
  Connection& connection = store.connection();
  std::map<std::int64_t, StoredRun> runs;
  const std::string query =
      "r.vktune_version, r.budget_s, r.status, r.started_at, r.finished_at, r.id FROM runs r "
      "JOIN devices d ON d.id = r.device_id WHERE r.status != 'imported'";
  connection.run(std::string(kSelectDevice) + query, {}, [&](const Row& row) {
    runs[row.integer(12)] = read_record(row, &StoredRun::vktune_version, &StoredRun::budget_seconds, &StoredRun::status,
                                        &StoredRun::started_at, &StoredRun::finished_at);
  });
  std::int64_t workload = -1;
  connection.run(
      "SELECT w.run_id, w.id, w.name, p.key, e.count FROM workloads w JOIN workload_problems e ON e.workload_id = w.id "
      "JOIN problems p ON p.id = e.problem_id ORDER BY w.id, e.position",
      {}, [&](const Row& row) {
        const auto run = runs.find(row.integer(0));
        if (run == runs.end()) return;
        std::vector<StoredWorkload>& workloads = run->second.workloads;
        if (std::exchange(workload, row.integer(1)) != workload || workloads.empty())
          workloads.push_back({.name = row.text(2)});
        workloads.back().entries.emplace_back(row.text(3), row.integer(4));
      });
  if (detail == Detail::all)
    connection.run(fmt::format("SELECT {}, m.run_id, p.key, m.measured_at FROM measurements m JOIN configs c ON c.id = "
                               "m.config_id JOIN problems p ON p.id = m.problem_id ORDER BY m.id",
                               store.measurement_columns()),
                   {}, [&](const Row& row) {
                     const auto run = runs.find(row.integer(14));
                     if (run == runs.end()) return;
                     run->second.measurements.push_back(
                         {.problem = row.text(15), .measurement = read_measurement(row), .measured_at = row.text(16)});
                   });
  std::vector<StoredRun> listed;
  for (auto& [id, run] : runs) listed.push_back(std::move(run));
  return listed;
}

Contents read_database(const fs::path& path, Detail detail) {
  try {
    Store store(path, Store::Mode::read);
    store.require_sound();
    Contents contents;
    // One moment's, though a tuner may be writing.
    store.connection().run_script("BEGIN");
    contents.winners = store.winners();
    contents.runs = read_runs(store, detail);
    contents.ceilings = store.ceilings();
    contents.failures = store.failures();
    contents.models = store.models();
    for (const StoredModel& model : contents.models) with_context(printable(path.string()), [&] { model.parse(); });
    contents.baselines = store.baselines();
    return contents;
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    const std::string name = printable(path.string());
    const std::string message = error.what();
    fail<InputError>("{} cannot be read as a vktune database: {}", name,
                     message.starts_with(name) ? message.substr(name.size() + 2) : message);
  }
}

}  // namespace

bool is_sqlite_file(const fs::path& path) {
  constexpr std::string_view kHeader = "SQLite format 3";
  std::string start(kHeader.size(), '\0');
  // A pipe can be read only once, and cannot be a database.
  if (fs::is_regular_file(path)) std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kHeader;
}

Contents read_contents(const fs::path& path, Detail detail) {
  if (is_sqlite_file(path)) return read_database(path, detail);
  return with_context(printable(path.string()), [&] {
    const std::string bytes = read_file(path, kGiB);
    const Json document =
        with_context("it is neither a database nor a whole export", [&] { return parse_json(bytes); });
    return has_baselines(document) ? Contents{.winners = {}, .baselines = parse_baselines(document)}
                                   : parse_export(document);
  });
}

std::optional<std::string> find_fault(const Winner& winner, const TemplateLibrary& library) {
  try {
    const ProblemPtr problem = parse_problem(winner.problem, library.own_families());
    const std::optional<Config> adapted = library.adapt_config(winner.config);
    // Only the strict parser says what is wrong.
    const Config config = adapted ? *adapted : library.parse_config(winner.config);
    if (config.kernel->family != problem->family())
      return fmt::format("{} is no template of the {} family", config.kernel->name, problem->family());
    return std::nullopt;
  } catch (const InputError& error) {
    return error.what();
  }
}

bool is_outdated(const Winner& winner, const TemplateLibrary& library) {
  const std::optional<Config> config = library.adapt_config(winner.config);
  return config && config->kernel->hash != winner.template_hash;
}

}  // namespace vktune
