#include <algorithm>
#include <future>
#include <mutex>

#include "db/rescue.hpp"
#include "tuner/tuner.hpp"
#include "tuner/worker_client.hpp"

namespace vktune {
namespace {

/// With the problems in the workloads' order. Where devices had the same one, the better winner counts.
TuningResult joined(const Team& team, std::span<std::future<TuningResult>> parts) {
  TuningResult whole{.problems = {}, .outcomes = {}, .is_exhausted = true};
  std::map<std::string, TunedProblem> by_key;
  for (std::future<TuningResult>& future : parts) {
    const TuningResult part = future.get();
    whole.is_exhausted = whole.is_exhausted && part.is_exhausted;
    whole.survey.add(part.survey);
    for (const auto& [outcome, count] : part.outcomes) whole.outcomes[outcome] += count;
    for (const TunedProblem& each : part.problems) {
      TunedProblem& known = by_key.try_emplace(each.problem->key(), each).first->second;
      if (each.winner && (!known.winner || each.winner->time_ns < known.winner->time_ns)) known = each;
    }
  }
  for (const Workload& workload : team.workloads) {
    for (const WorkloadEntry& entry : workload.entries) {
      if (const auto first_time = by_key.extract(entry.problem->key())) whole.problems.push_back(first_time.mapped());
    }
  }
  return whole;
}

std::vector<TuningResult> run_teams(const std::vector<Team>& teams, const TemplateLibrary& library,
                                    const std::filesystem::path& database, const TuningOptions& options,
                                    double time_limit_seconds) {
  std::mutex counting;
  int candidates = 0;  // of all devices
  const auto add_progress = [&, counted = 0](TuningProgress progress) mutable {
    const std::scoped_lock held(counting);
    progress.candidates = candidates += progress.candidates - std::exchange(counted, progress.candidates);
    options.on_progress(progress);
  };
  TuningOptions shared = options;
  if (options.on_progress) shared.on_progress = add_progress;
  std::vector<std::future<TuningResult>> parts;
  for (const Team& team : teams) {
    // Devices beyond the number of problems search the same ones as others.
    const std::size_t shards = std::clamp<std::size_t>(count_distinct_problems(team.workloads), 1, team.indices.size());
    for (std::size_t i = 0; i < team.indices.size(); ++i) {
      shared.survey = team.survey.share(i, team.indices.size());
      parts.push_back(std::async(std::launch::async, [&, shards, i, own = shared] {
        Store store(database, Store::Mode::write);
        WorkerClient worker(team.indices[i], time_limit_seconds, library.own_manifests());
        TuningResult result = tune(shard(team.workloads, i % shards, shards), library, team.device, store, worker, own);
        warn_of_unused_parameters(library, worker.fingerprints());
        return result;
      }));
    }
  }
  std::vector<TuningResult> results;
  std::span left(parts);
  for (const Team& team : teams) {
    results.push_back(joined(team, left.first(team.indices.size())));
    left = left.subspan(team.indices.size());
  }
  return results;
}

}  // namespace

std::vector<TuningResult> tune_teams(const std::vector<Team>& teams, const TemplateLibrary& library,
                                     const std::filesystem::path& database, TuningOptions options,
                                     double time_limit_seconds) {
  Rescue rescue(database);
  options.on_last_winner = [&](const Winner& winner) { rescue.add(winner); };
  std::vector<TuningResult> results;
  try {
    results = run_teams(teams, library, database, options, time_limit_seconds);
  } catch (const InputError&) {  // as for a damaged database
    rescue.require_stored();
    throw;
  }
  rescue.require_stored();
  return results;
}

}  // namespace vktune
