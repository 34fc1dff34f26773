#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/store.hpp"
#include "generator/template_library.hpp"
#include "generator/workload.hpp"
#include "tuner/measurer.hpp"
#include "tuner/search.hpp"
#include "tuner/survey.hpp"

namespace vktune {

constexpr double kDefaultBudgetSeconds = 120;

struct TuningProgress {
  double seconds_left = 0;
  int candidates = 0;
  std::string problem;
};

struct TuningOptions {
  double budget_seconds = kDefaultBudgetSeconds;
  Clock::time_point start = Clock::now();  // of the budget
  SearchOptions search{};
  TuningData shipped{};  // to start from, beside the store
  SurveyPlan survey{};   // which comes first
  std::function<void(const TuningProgress&)> on_progress{};
  std::function<void(const Winner&)> on_last_winner{};  // for each problem, when the run ends or throws
};

struct TunedProblem {
  ProblemPtr problem;
  double count = 0;
  std::optional<Winner> winner{};
  std::string error{};  // with no winner and no error, the budget did not reach it
};

struct TuningResult {
  std::vector<TunedProblem> problems;  // each once, in the workloads' order
  std::map<Outcome, int> outcomes;     // of the candidates of this run
  SurveyResult survey{};
  bool is_exhausted = false;  // every worthwhile config has been measured
};

/// Surveys the device, if the options ask for that. Then it gives every problem a winner, spends the rest of the budget
/// where count x time is largest, and teaches the cost models what it has measured.
TuningResult tune(const std::vector<Workload>& workloads, const TemplateLibrary& library, const DeviceInfo& device,
                  Store& store, Measurer& measurer, const TuningOptions& options);

/// Devices of one model and driver, whose results are interchangeable, and what they are to tune.
struct Team {
  DeviceInfo device;
  std::vector<int> indices;
  std::vector<Workload> workloads;
  SurveyPlan survey{};
};

/// All devices work at once, each with a worker of its own, and a team's share its problems. Gives a result for each
/// team. Winners that the database loses meanwhile go to a `Rescue`.
std::vector<TuningResult> tune_teams(const std::vector<Team>& teams, const TemplateLibrary& library,
                                     const std::filesystem::path& database, TuningOptions options,
                                     double time_limit_seconds);

/// The built-in workload, without the problems and dtypes that the device is too slow or too limited for.
Workload default_workload(const DeviceInfo& device, std::vector<DType> dtypes);

/// Throws InputError, naming the entry, if the device has no room or no kernel for one, or a user's does not compile.
void check_device_can_run(const Workload& workload, const TemplateLibrary& library, const DeviceInfo& device);

/// Names each parameter of a user's kernel in which configs with one fingerprint differ, and that never changed one.
void warn_of_unused_parameters(const TemplateLibrary& library, const std::map<Candidate, std::string>& fingerprints);

struct BenchResult {
  Trial chosen;
  std::string default_config;
  double default_time_ns = 0;  // 0 if the default failed
};

/// Verifies a config and times it in turns with the default, for about `seconds`. Both must have been prepared.
BenchResult bench(const SearchSpace& space, const Config& config, Measurer& measurer, double seconds);

}  // namespace vktune
