#pragma once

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
  std::vector<Winner> shipped{};  // to start from, beside those of the store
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
  bool is_exhausted = false;           // every worthwhile config has been measured
};

/// Gives every problem a winner, then spends the rest of the budget where count x time is largest.
TuningResult tune(const std::vector<Workload>& workloads, const TemplateLibrary& library, const DeviceInfo& device,
                  Store& store, Measurer& measurer, const TuningOptions& options);

/// The built-in workload, without the problems and dtypes that the device is too slow or too limited for.
Workload default_workload(const DeviceInfo& device, std::vector<DType> dtypes);

/// Throws InputError, naming the entry, if the device has no room or no kernel for one, or a user's does not compile.
void check_device_can_run(const Workload& workload, const TemplateLibrary& library, const DeviceInfo& device);

}  // namespace vktune
