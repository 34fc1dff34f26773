#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/progress_bar.hpp"
#include "cli/table.hpp"
#include "support/arithmetic.hpp"
#include "support/disk_cache.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "tuner/tuner.hpp"
#include "tuner/worker_client.hpp"

namespace vktune::cli {
namespace {

TuningResult tune_with_progress(const Target& target, const TemplateLibrary& library, Store& store, Measurer& measurer,
                                TuningOptions options) {
  ProgressBar bar;
  options.on_progress = [&](const TuningProgress& progress) {
    const auto left = static_cast<std::int64_t>(std::ceil(std::max(progress.seconds_left, 0.0)));
    bar.update(
        1 - (progress.seconds_left / options.budget_seconds),
        fmt::format("{}:{:02} left  {} candidates  {}", left / 60, left % 60, progress.candidates, progress.problem));
  };
  return tune(target.workloads, library, target.device, store, measurer, options);
}

void print_winners(const std::vector<TunedProblem>& problems) {
  std::vector<std::vector<std::string>> rows = {{"problem", "count", "default", "best", "speed-up", "rate", "config"}};
  double default_total = 0;
  double best_total = 0;
  for (const auto& [problem, count, winner, error] : problems) {
    const Winner shown = winner.value_or(Winner{.config = error.empty() ? "(not reached)" : "(failed)"});
    std::vector<std::string>& row = rows.emplace_back(speed_cells(*problem, shown.default_time_ns, shown.time_ns));
    row.insert(row.begin(), {problem->key(), fmt::format("{:.0f}", count)});
    row.push_back(shown.config);
    default_total += count * std::max(shown.default_time_ns, shown.time_ns);
    best_total += count * shown.time_ns;
  }
  if (problems.size() > 1 && best_total > 0) {
    rows.push_back({"total of those tuned (count x time)", "", format_nanoseconds(default_total),
                    format_nanoseconds(best_total), fmt::format("{:.2f}x", default_total / best_total)});
  }
  print_table("<>>>>><", rows);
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
  const TemplateLibrary library;
  TuningOptions tuning{.budget_seconds = seconds_or(options.budget, "--budget", kDefaultBudgetSeconds),
                       .start = options.start};
  for (const std::string& name : options.only)
    tuning.only.push_back(with_context("--only", [&] { return &library.find(name); }));
  const double time_limit = seconds_or(options.time_limit, "--time-limit", kDefaultTimeLimitSeconds);
  const Target target = resolve_target(options);
  for (const Workload& workload : target.workloads) check_device_can_run(workload, library, target.device);
  const std::optional<std::filesystem::path> path = database_path(options);
  if (!path) fail<InputError>("HOME is not set, so there is no place for the database; give --db");

  Store store(*path, Store::Mode::write);
  catch_interrupts();
  WorkerClient worker(options.device, time_limit);
  const TuningResult result = tune_with_progress(target, library, store, worker, tuning);

  fmt::print("Device:   {}, {}\nDatabase: {}\n\n", target.device.identity.name, target.device.identity.driver,
             printable(path->string()));
  print_winners(result.problems);
  print_summary(result, seconds_since(options.start));
  for (const char* cache : {"spirv", "pipelines"}) DiskCache(cache).trim(512 * kMiB);

  bool failed = false;
  for (const TunedProblem& each : result.problems) {
    if (!each.error.empty()) fmt::print(stderr, "vktune: error: {}: {}\n", each.problem->key(), each.error);
    failed = failed || !each.error.empty();
  }
  if (interrupted())
    fmt::print(stderr, "vktune: interrupted. The measurements are stored, and the next run goes on from them.\n");
  return failed || interrupted() ? 1 : 0;
}

}  // namespace vktune::cli
