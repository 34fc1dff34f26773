#include "db/prune.hpp"

#include "db/contents.hpp"
#include "db/store.hpp"
#include "generator/workload.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// Whether a later driver of the row's model of device has what `{}` joins. See `DeviceIdentity::same_setup`.
constexpr std::string_view kIsSuperseded = R"(EXISTS (
  SELECT 1 FROM devices own JOIN devices other ON other.vendor_id = own.vendor_id AND other.device_id = own.device_id
  AND (own.device_id != 0 OR substr(other.name, 1, instr(other.name || '(', '(') - 1) = substr(own.name, 1, instr(own.name || '(', '(') - 1))
  AND substr(other.driver, instr(other.driver || ' without ', ' without ')) = substr(own.driver, instr(own.driver || ' without ', ' without '))
  JOIN {}
  WHERE own.id = old.device_id
  AND (SELECT max(started_at) FROM runs WHERE device_id = other.id) > (SELECT max(started_at) FROM runs WHERE device_id = own.id)))";

constexpr std::string_view kHasLaterModel =
    "models later ON later.device_id = other.id AND later.family = old.family AND later.dtype = old.dtype";
constexpr std::string_view kHasLaterWinner =
    "winners later ON later.device_id = other.id AND later.problem_id = old.problem_id";

/// Dispatch must go on knowing where a config failed, and where that config passed.
constexpr std::string_view kRemoveTimings = R"(
DELETE FROM measurements WHERE (device_id, config_id) NOT IN (
  SELECT device_id, config_id FROM measurements WHERE {}))";

constexpr std::string_view kRemoveUnused = R"(
CREATE TEMP TABLE used AS
  SELECT config_id AS id FROM measurements UNION SELECT config_id FROM winners UNION SELECT default_config_id FROM winners;
DELETE FROM config_parameters WHERE config_id NOT IN used;
DELETE FROM configs WHERE id NOT IN used;
DROP TABLE used;)";

void remove_refused_winners(Store& store, const TemplateLibrary& library) {
  for (const Winner& winner : store.winners()) {
    if (!parse_stored_problem(winner.problem, library.own_families()) || !find_fault(winner, library)) continue;
    store.connection().run(
        "DELETE FROM winners WHERE problem_id IN (SELECT id FROM problems WHERE key = ?) "
        "AND config_id IN (SELECT id FROM configs WHERE text = ?)",
        {winner.problem, winner.config});
  }
}

/// A wrong result stays, as the newer template may have the same fault.
void remove_expired_measurements(Connection& sql, const TemplateLibrary& library) {
  std::vector<std::string> families;
  sql.run("SELECT DISTINCT family FROM problems", {}, [&](const Row& row) { families.push_back(row.text(0)); });
  for (const std::string& family : families) {
    std::string current;
    for (const Template* kernel : library.candidates(family)) current += fmt::format(" {} ", kernel->hash);
    if (current.empty()) continue;
    sql.run(
        "DELETE FROM measurements WHERE problem_id IN (SELECT id FROM problems WHERE family = ?) "
        "AND instr(?, ' ' || template_hash || ' ') = 0 AND outcome != 'wrong'",
        {family, current});
  }
}

}  // namespace

PruneReport prune(const std::filesystem::path& path, const TemplateLibrary& library, const PruneOptions& options) {
  if (!std::filesystem::exists(path)) fail<InputError>("there is no tuning database at {}", printable(path.string()));
  Store store(path, Store::Mode::write);
  Connection& sql = store.connection();
  const auto count = [&] {
    return PruneReport{.winners = sql.integer("SELECT count(*) FROM winners"),
                       .measurements = sql.integer("SELECT count(*) FROM measurements")};
  };
  PruneReport removed;
  store.atomically([&] {
    sql.run_script("SAVEPOINT unpruned");
    const PruneReport before = count();
    remove_refused_winners(store, library);
    remove_expired_measurements(sql, library);
    if (options.measurements) sql.run_script(fmt::format(kRemoveTimings, kIsFailure));
    for (const auto& [table, later] :
         {std::pair("measurements", kHasLaterWinner), {"winners", kHasLaterWinner}, {"models", kHasLaterModel}}) {
      if (options.old_drivers)
        sql.run_script(fmt::format("DELETE FROM {} AS old WHERE {}", table, fmt::format(kIsSuperseded, later)));
    }
    sql.run_script(std::string(kRemoveUnused));
    const PruneReport after = count();
    removed = {.winners = before.winners - after.winners, .measurements = before.measurements - after.measurements};
    if (options.is_dry_run) sql.run_script("ROLLBACK TO unpruned");
  });
  if (!options.is_dry_run) sql.run_script("VACUUM");
  return removed;
}

}  // namespace vktune
