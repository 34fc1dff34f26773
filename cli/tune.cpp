#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/progress_bar.hpp"
#include "cli/table.hpp"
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
  SearchOptions search{.strategy = options.strategy};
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

void print_winners(const std::vector<TunedProblem>& problems, const Ceilings& ceilings) {
  std::vector<std::vector<std::string>> rows = {
      {"problem", "count", "default", "best", "speed-up", "rate", "roofline", "config"}};
  double default_total = 0;
  double best_total = 0;
  for (const auto& [problem, count, winner, error] : problems) {
    const Winner shown = winner.value_or(Winner{.config = error.empty() ? "(not reached)" : "(failed)"});
    std::vector<std::string>& row =
        rows.emplace_back(speed_cells(*problem, shown.default_time_ns, shown.time_ns, ceilings));
    row.insert(row.begin(), {problem->key(), fmt::format("{:.0f}", count)});
    row.push_back(shown.config);
    default_total += count * std::max(shown.default_time_ns, shown.time_ns);
    best_total += count * shown.time_ns;
  }
  if (problems.size() > 1 && best_total > 0) {
    rows.push_back({"total of those tuned (count x time)", "", format_nanoseconds(default_total),
                    format_nanoseconds(best_total), fmt::format("{:.2f}x", default_total / best_total)});
  }
  print_table("<>>>>>><", rows);
}

void print_summary(TuningResult result, double seconds) {
  const int verified = result.outcomes[Outcome::ok];
  std::string failures;
  for (const auto& [outcome, count] : result.outcomes) {
    if (outcome != Outcome::ok) failures += fmt::format(", {} {}", count, to_string(outcome));
  }
  fmt::print("\n{} candidates verified in {:.1f} s ({:.1f} a second){}.{}\n", verified, seconds, verified / seconds,
             failures, result.is_exhausted ? " There are no more to try." : "");
  const auto unreached =
      std::ranges::count_if(result.problems, [](const auto& each) { return !each.winner && each.error.empty(); });
  if (unreached > 0 && !interrupted()) {
    warn(fmt::format(
        "the budget was too short to verify {} of the problems, which dispatch serves untuned; give a longer --budget",
        unreached));
  }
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
    for (const Workload& workload : team.workloads) check_device_can_run(workload, library, team.device);
  }
  const std::filesystem::path path = required_database_path(options);
  std::vector<Ceilings> ceilings;
  for (const Team& team : teams) ceilings.push_back(find_ceilings(team, path, tuning.budget_seconds));

  catch_interrupts();
  const std::vector<TuningResult> results = tune_with_progress(teams, library, path, tuning, time_limit);
  bool failed = false;
  for (std::size_t i = 0; i < teams.size(); ++i) {
    const auto& [device, indices, workloads] = teams[i];
    fmt::print("{}Device:   {}{}, {}\nDatabase: {}\n\n", i == 0 ? "" : "\n",
               indices.size() > 1 ? fmt::format("{} x ", indices.size()) : "", device.identity.name,
               device.identity.driver, printable(path.string()));
    print_winners(results[i].problems, ceilings[i]);
    print_summary(results[i], seconds_since(options.start));
    print_roofline_hint(ceilings[i]);
    for (const TunedProblem& each : results[i].problems) {
      if (!each.error.empty()) tell("vktune: error: {}: {}\n", each.problem->key(), each.error);
      failed = failed || !each.error.empty();
    }
  }
  for (const char* cache : {"spirv", "pipelines", "checks"}) DiskCache(cache).trim(512 * kMiB);
  if (interrupted()) tell("vktune: interrupted. The measurements are stored, and the next run goes on from them.\n");
  return failed || interrupted() ? kFailed : 0;
}

}  // namespace vktune::cli
