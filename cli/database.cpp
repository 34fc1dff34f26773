// The commands under `vktune db`.

#include <map>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/table.hpp"
#include "db/contents.hpp"
#include "db/export_file.hpp"
#include "db/locations.hpp"
#include "db/merge.hpp"
#include "generator/cost/cost_model.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace vktune::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_or_database(const Options& options) {
  if (options.files.empty()) return {required_database_path(options)};
  return {options.files.begin(), options.files.end()};
}

/// An object for each device and driver.
Json summarize(const fs::path& path, const Contents& contents, const TemplateLibrary& library) {
  std::map<DeviceIdentity::Key, Json> devices;
  const auto entry_of = [&](const DeviceIdentity& device) -> Json& {
    return devices
        .try_emplace(device.key(), Json{{"file", path.string()},
                                        {"name", device.name},
                                        {"vendor_id", device.vendor_id},
                                        {"device_id", device.device_id},
                                        {"driver", device.driver},
                                        {"winners", 0},
                                        {"outdated", 0},
                                        {"models", 0},
                                        {"measurements", 0},
                                        {"last_tuned", ""}})
        .first->second;
  };
  const auto add = [](Json& count, std::size_t more) { count = count.get<std::size_t>() + more; };
  for (const Winner& winner : contents.winners) {
    Json& entry = entry_of(winner.device);
    add(entry["winners"], 1);
    add(entry["outdated"], is_outdated(winner, library) ? 1 : 0);
  }
  for (const StoredModel& model : contents.models) add(entry_of(model.device)["models"], 1);
  for (const StoredRun& run : contents.runs) {
    Json& entry = entry_of(run.device);
    add(entry["measurements"], run.measurements.size());
    entry["last_tuned"] = std::max(entry["last_tuned"].get<std::string>(), run.started_at);
  }
  Json listed = Json::array();
  for (auto& [key, entry] : devices) listed.push_back(std::move(entry));
  return listed;
}

/// A row for each object, with the keys as the heading.
void print_objects(const std::string& alignment, const std::vector<std::string>& keys, const Json& objects) {
  std::vector<std::vector<std::string>> rows = {keys};
  for (const Json& object : objects) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const std::string& key : keys)
      row.push_back(object[key].is_string() ? printable(object[key].get<std::string>()) : object[key].dump());
  }
  print_table(alignment, rows);
}

}  // namespace

int run_db_list(const Options& options) {
  const TemplateLibrary library = load_library(options);
  std::vector<fs::path> paths = files_or_database(options);
  if (options.files.empty()) {
    // A new user has only the shipped ones.
    if (!options.database && !fs::exists(paths.front())) paths.clear();
    std::ranges::copy(shipped_databases(), std::back_inserter(paths));
  }
  Json devices = Json::array();
  Json winners = Json::array();
  for (const fs::path& path : paths) {
    const Contents contents = read_contents(path);
    std::ranges::move(summarize(path, contents, library), std::back_inserter(devices));
    for (const Winner& winner : options.lists_winners ? contents.winners : std::vector<Winner>()) {
      winners.push_back({{"device", winner.device.name},
                         {"driver", winner.device.driver},
                         {"problem", winner.problem},
                         {"time_ns", exported_time(winner.time_ns)},
                         {"config", winner.config}});
    }
  }
  if (options.json) {
    print(options.lists_winners ? Json{{"winners", winners}} : Json{{"devices", devices}});
  } else if (options.lists_winners) {
    print_objects("<<><", {"device", "problem", "time_ns", "config"}, winners);
  } else {
    print_objects("<<>>>><<", {"name", "driver", "winners", "outdated", "models", "measurements", "last_tuned", "file"},
                  devices);
  }
  return 0;
}

int run_db_export(const Options& options) {
  const fs::path path = required_database_path(options);
  check_out(options);
  Contents contents = read_contents(path, Detail::without_measurements);
  const auto is_other = [&](const auto& each) { return !each.device.mentions(options.gpu); };
  const std::size_t dropped = std::erase_if(contents.winners, is_other) + std::erase_if(contents.ceilings, is_other) +
                              std::erase_if(contents.models, is_other);
  std::erase_if(contents.failures, is_other);
  if (contents.winners.empty() && contents.ceilings.empty() && contents.models.empty() && dropped > 0)
    fail<InputError>("--gpu: no device of the database has {} in its name or driver", quote(options.gpu));
  const std::string text = format_export(contents);
  options.out ? write_file(*options.out, text) : fmt::print("{}", text);
  return 0;
}

int run_db_merge(const Options& options) {
  const fs::path target = required_database_path(options);
  const MergeReport report = merge(target, files_or_database(options), load_library(options));
  for (const std::string& line : report.left_out) warn("left out: " + line);
  fmt::print("{}: {} winners added, {} replaced, {} no better, {} removed as wrong; {} measurements added{}{}\n",
             printable(target.string()), report.added, report.replaced, report.passed_over, report.refuted,
             report.measurements, report.models > 0 ? fmt::format(", and {} cost models", report.models) : "",
             report.baselines > 0 ? fmt::format(", and {} baselines", report.baselines) : "");
  return 0;
}

int run_db_check(const Options& options) {
  const TemplateLibrary library = load_library(options);
  int status = 0;
  for (const fs::path& path : files_or_database(options)) {
    const Contents contents = read_contents(path, Detail::without_measurements);
    const std::vector<Winner>& winners = contents.winners;
    const std::string name = printable(path.string());
    std::size_t refused = 0;
    for (const Winner& winner : winners) {
      const std::optional<std::string> fault = find_fault(winner, library);
      if (!fault) continue;
      tell("vktune: error: {}: the winner of {}: {}\n", name, quote(winner.problem), *fault);
      ++refused;
      status = kFailed;
    }
    fmt::print("{}: {} winners, {} of older templates, {} that the manifests refuse\n", name, winners.size(),
               std::ranges::count_if(winners, [&](const Winner& each) { return is_outdated(each, library); }), refused);
    if (contents.models.empty()) continue;
    fmt::print("{}: {} cost models, {} of older templates\n", name, contents.models.size(),
               std::ranges::count_if(contents.models,
                                     [&](const StoredModel& each) { return each.parse().is_outdated(library); }));
  }
  return status;
}

int run_db_prune(const Options& options) {
  const fs::path path = required_database_path(options);
  const PruneReport report = prune(path, load_library(options), options.pruning);
  fmt::print("{}: {} {} winners and {} measurements\n", printable(path.string()),
             options.pruning.is_dry_run ? "would remove" : "removed", report.winners, report.measurements);
  return 0;
}

}  // namespace vktune::cli
