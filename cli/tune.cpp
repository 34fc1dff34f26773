#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/progress_bar.hpp"
#include "cli/tuning_output.hpp"
#include "db/locations.hpp"
#include "support/arithmetic.hpp"
#include "support/disk_cache.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "tuner/tuner.hpp"
#include "tuner/worker_client.hpp"

namespace vktune::cli {
namespace {

SearchOptions read_search_options(const Options& options, const TemplateLibrary& library) {
  SearchOptions search{.strategy = options.strategy, .most_candidates = options.candidates.value_or(SIZE_MAX)};
  for (const std::string& name : options.only)
    search.only.push_back(with_context("--only", [&] { return &library.find(name); }));
  for (const auto& [name, text] : with_context("--fix", [&] { return split_assignments(join(options.fixed, ",")); })) {
    const std::optional<std::int64_t> value = parse_integer(text);
    if (!value || !library.has_parameter_value(uppercase(name), *value))
      fail<InputError>("--fix: no template has a parameter {} with the value {}", quote(name), quote(text));
    search.fixed.emplace_back(uppercase(name), *value);
  }
  return search;
}

/// The index and the count. Shard N is shard 0, so that jobs may count from either 0 or 1.
std::pair<std::size_t, std::size_t> parse_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  const auto index = parse_integer<std::size_t>(text.substr(0, slash));
  const auto count = slash == std::string::npos ? std::nullopt : parse_integer<std::size_t>(text.substr(slash + 1));
  if (!index || !count || *count == 0 || *index > *count)
    fail<InputError>("--shard is {}, but must be I/N, with I from 0 to N - 1 or from 1 to N", quote(text));
  return {*index % *count, *count};
}

std::vector<TuningResult> tune_with_progress(const std::vector<Team>& teams, const TemplateLibrary& library,
                                             const std::filesystem::path& database, TuningOptions options,
                                             double time_limit) {
  ProgressBar bar;
  options.on_progress = [&](const TuningProgress& progress) {
    const auto left = static_cast<std::int64_t>(std::ceil(std::max(progress.seconds_left, 0.0)));
    bar.update(
        1 - (progress.seconds_left / options.budget_seconds),
        fmt::format("{}:{:02} left  {} candidates  {}", left / 60, left % 60, progress.candidates, progress.problem));
  };
  return tune_teams(teams, library, database, std::move(options), time_limit);
}

/// A device's first long run measures them. Tuning does not need them, and so goes on if that fails.
Ceilings find_ceilings(const Team& team, const std::filesystem::path& database, double budget_seconds) {
  constexpr double kLongRunSeconds = 30;
  Ceilings ceilings = load_ceilings(database, team.device.identity);
  if (ceilings.is_known() || budget_seconds < kLongRunSeconds) return ceilings;
  Store store(database, Store::Mode::write);
  try {
    ceilings = WorkerClient(team.indices.front()).measure_ceilings();
    store.set_ceilings({.device = team.device.identity, .size = size_of(team.device), .ceilings = ceilings});
  } catch (const MeasurementError& error) {
    warn(fmt::format("cannot measure the device's ceilings: {}", error.what()));
  }
  return ceilings;
}

/// With no problem named, and no wish for a particular search, the whole device is meant.
bool asks_for_survey(const Options& options) {
  return options.workloads.empty() && options.problems.empty() && options.templates.empty() && options.only.empty() &&
         options.fixed.empty() && options.strategy == Strategy::guided && !options.candidates;
}

/// Returns whether a problem has failed.
bool tell_of_trouble(const TuningResult& result) {
  const auto unreached =
      std::ranges::count_if(result.problems, [](const auto& each) { return !each.winner && each.error.empty(); });
  if (unreached > 0 && !interrupted()) {
    warn(fmt::format(
        "the budget was too short to verify {} of the problems, which dispatch serves untuned; give a longer --budget",
        unreached));
  }
  bool has_failed = false;
  for (const TunedProblem& each : result.problems) {
    if (!each.error.empty()) tell("vktune: error: {}: {}\n", each.problem->key(), each.error);
    has_failed = has_failed || !each.error.empty();
  }
  return has_failed;
}

}  // namespace

int run_tune(const Options& options) {
  const TemplateLibrary library = load_library(options);
  const TuningOptions tuning{.budget_seconds = seconds_or(options.budget, "--budget", kDefaultBudgetSeconds),
                             .start = options.start,
                             .search = read_search_options(options, library),
                             .shipped = load_tuning_data(std::nullopt, {})};
  const double time_limit = seconds_or(options.time_limit, "--time-limit", kDefaultTimeLimitSeconds);
  const auto [index, shards] = parse_shard(options.shard.value_or("0/1"));
  std::vector<Team> teams = resolve_teams(options, library);
  for (Team& team : teams) {
    team.workloads = shard(team.workloads, index, shards);
    team.survey = asks_for_survey(options) ? team.survey.share(index, shards) : SurveyPlan();
    for (const Workload& workload : team.workloads) check_device_can_run(workload, library, team.device);
  }
  const std::filesystem::path path = required_database_path(options);
  std::vector<Ceilings> ceilings;
  for (const Team& team : teams) ceilings.push_back(find_ceilings(team, path, tuning.budget_seconds));

  catch_interrupts();
  const std::vector<TuningResult> results = tune_with_progress(teams, library, path, tuning, time_limit);
  bool failed = false;
  Json devices = Json::array();
  for (std::size_t i = 0; i < teams.size(); ++i) {
    const TuningOutput output{teams[i], results[i], library, ceilings[i], path, seconds_since(options.start)};
    if (i > 0 && !options.json) fmt::print("\n");
    options.json ? devices.push_back(output.to_json()) : output.print(options.is_verbose);
    failed = tell_of_trouble(results[i]) || failed;
  }
  if (options.json) print({{"devices", devices}});
  for (const char* cache : {"spirv", "pipelines", "checks"}) DiskCache(cache).trim(512 * kMiB);
  if (interrupted()) tell("vktune: interrupted. The measurements are stored, and the next run goes on from them.\n");
  return failed || interrupted() ? kFailed : 0;
}

}  // namespace vktune::cli
