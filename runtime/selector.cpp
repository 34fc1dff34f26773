#include "runtime/selector.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "db/store.hpp"
#include "generator/workload.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

namespace fs = std::filesystem;

// In doublings of a size. Further away, the default rule knows better than a winner does.
constexpr double kFarthest = 6;
constexpr int kNeighboursTried = 8;

void append_winners(std::vector<Winner>& winners, const fs::path& path) {
  try {
    const std::vector<Winner> more = Store(path, Store::Mode::read).winners();
    winners.insert(winners.end(), more.begin(), more.end());
  } catch (const Error& error) {
    warn(fmt::format("{}; going on without its tuned kernels", error.what()));
  }
}

}  // namespace

std::string_view to_string(Source source) {
  constexpr std::array kNames = {"exact", "nearest", "similar-device", "default"};
  return kNames.at(static_cast<std::size_t>(source));
}

std::optional<fs::path> default_database_path() {
  if (const auto path = environment("VKTUNE_DB")) return *path;
  if (const auto folder = data_folder()) return *folder / "tuned.db";
  return std::nullopt;
}

std::vector<Winner> load_winners(const std::optional<fs::path>& user_database) {
  std::vector<Winner> winners;
  if (user_database) append_winners(winners, *user_database);
  std::error_code missing;
  const std::set<fs::path> shipped(fs::directory_iterator(shipped_database_folder(), missing), {});
  for (const fs::path& path : shipped) {
    if (path.extension() == ".db") append_winners(winners, path);
  }
  return winners;
}

Selector::Selector(const TemplateLibrary& library, DeviceIdentity device, const std::vector<Winner>& winners)
    : library_(&library), device_(std::move(device)) {
  // An older driver's winner may be one that this driver was found to run wrongly, so a retuned problem forgets it.
  const auto is_current = [&](const Winner& winner) {
    return winner.device.same_model(device_) && winner.device.driver == device_.driver;
  };
  std::set<std::string> retuned;
  for (const Winner& winner : winners) {
    if (is_current(winner)) retuned.insert(winner.problem);
  }
  for (const Winner& winner : winners) {
    if (winner.device.vendor_id != device_.vendor_id || (!is_current(winner) && retuned.contains(winner.problem)))
      continue;
    if (const ProblemPtr problem = parse_stored_problem(winner.problem))
      entries_.push_back({.problem = problem, .winner = winner});
  }
}

std::optional<Config> Selector::admit(const Entry& entry, const SearchSpace& space, Admit admit,
                                      Selection& selection) const {
  const Winner& winner = entry.winner;
  const std::string subject =
      fmt::format("The winner of {} on {}", entry.problem->key(), printable(winner.device.name));
  std::optional<Config> config = library_->adapt_config(winner.config);
  if (!config) {
    selection.reasons.push_back(fmt::format("{}, {}, is not a config of any template.", subject, quote(winner.config)));
    return std::nullopt;
  }
  if (const auto objection = space.objection(*config, admit)) {
    selection.reasons.push_back(fmt::format("{} does not fit this call: it needs {}.", subject, *objection));
    return std::nullopt;
  }
  selection.reasons.push_back(fmt::format("{} is legal for this call. It took {} there, and the default {}.", subject,
                                          format_nanoseconds(winner.time_ns),
                                          format_nanoseconds(winner.default_time_ns)));
  const bool old_template = winner.template_hash != config->kernel->hash;
  selection.stale = old_template || winner.device.driver != device_.driver;
  if (selection.stale) {
    selection.reasons.push_back(
        fmt::format("It is stale: it was tuned with another {}.",
                    old_template ? "version of the template" : "driver, " + printable(winner.device.driver)));
  }
  return config;
}

std::optional<Config> Selector::exact(const SearchSpace& space, Selection& selection) const {
  const std::string key = space.call().problem->key();
  for (const Entry& entry : entries_) {
    if (entry.winner.problem != key || !entry.winner.device.same_model(device_)) continue;
    if (auto config = admit(entry, space, Admit::legal, selection)) return config;
  }
  if (selection.reasons.empty()) selection.reasons.emplace_back("This problem has not been tuned on this device.");
  return std::nullopt;
}

std::optional<Config> Selector::nearest(const SearchSpace& space, bool same_model, Selection& selection) const {
  std::multimap<double, const Entry*> neighbours;
  for (const Entry& entry : entries_) {
    if (entry.winner.device.same_model(device_) != same_model) continue;
    const std::optional<double> distance = space.call().problem->distance(*entry.problem);
    if (distance && *distance <= kFarthest && (*distance > 0 || !same_model)) neighbours.emplace(*distance, &entry);
  }
  int tried = 0;
  for (const auto& [distance, entry] : neighbours) {
    if (++tried > kNeighboursTried) break;
    if (auto config = admit(*entry, space, Admit::worthwhile, selection)) return config;
  }
  if (neighbours.empty()) {
    selection.reasons.push_back(fmt::format("No similar problem has been tuned on {}.",
                                            same_model ? "this device" : "another device of this vendor"));
  }
  return std::nullopt;
}

Choice Selector::choose(const SearchSpace& space) const {
  Selection selection{.source = Source::exact};
  std::optional<Config> config = exact(space, selection);
  for (const Source source : {Source::nearest, Source::similar_device}) {
    if (config) break;
    selection.source = source;
    config = nearest(space, source == Source::nearest, selection);
  }
  if (!config) {
    selection.source = Source::default_rule;
    selection.reasons.emplace_back("The default rule takes the highest-ranked legal preset of the manifests.");
    config = space.default_config();
  }
  selection.config = config->text();
  return {.config = *config, .selection = std::move(selection)};
}

}  // namespace vktune
