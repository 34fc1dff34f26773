#include "tuner/tuner.hpp"

#include <algorithm>
#include <deque>

#include "generator/shader_compiler.hpp"
#include "runtime/verification/fixture.hpp"
#include "support/fail.hpp"
#include "tuner/learner.hpp"
#include "tuner/problem_tuner.hpp"

namespace vktune {
namespace {

/// A problem's place in the schedule.
struct Task {
  std::unique_ptr<ProblemTuner> tuner;
  double count = 0;
  double spent_seconds = 0;
  double candidate_seconds = 0;  // a running mean
  std::size_t proposed = 0;
  std::size_t pending = 0;
  std::size_t unsettled = 0;  // candidates since the last chance of a final
  bool is_exhausted = false;
  std::string error{};
};

struct Pending {
  Task* task = nullptr;
  Config config;
  Candidate candidate;
};

/// The winner of a problem that is not being tuned, or of another device.
struct OutsideWinner {
  ProblemPtr problem;
  std::string config;
  bool is_of_this_model = false;
};

class Scheduler {
 public:
  Scheduler(TuningContext& context, const TuningOptions& options, const std::vector<Workload>& workloads)
      : context_(&context), options_(&options) {
    std::map<std::string, Task*> by_key;
    for (const Workload& workload : workloads) {
      for (const WorkloadEntry& entry : workload.entries) {
        Task*& task = by_key[entry.problem->key()];
        if (task == nullptr) {
          task = &tasks_.emplace_back(
              Task{.tuner = std::make_unique<ProblemTuner>(context, entry.problem, options.search)});
        }
        task->count += static_cast<double>(entry.count);
      }
    }
    const TuningData known = context.known();
    for (const Winner& winner : known.winners) {
      const bool is_of_this_model = context.device.identity.inherits_from(winner.device);
      if (const auto own = by_key.find(winner.problem); own != by_key.end() && is_of_this_model) {
        own->second->tuner->inherit(winner.config);
      } else if (const ProblemPtr problem = parse_stored_problem(winner.problem, context.library.own_families())) {
        outside_winners_.push_back({.problem = problem, .config = winner.config, .is_of_this_model = is_of_this_model});
      }
    }
    const Selector selector(context.library, context.device, known);
    for (Task& task : tasks_) {
      try {
        task.tuner->consult(selector);
      } catch (const NoRightConfigError&) {
        continue;  // dispatch has no pick to defend, but the search may yet find one
      }
    }
  }

  /// Stale problems first, then the quick ones, so that a short budget serves as many as it can.
  void give_first_winners() {
    std::vector<Task*> order;
    for (Task& task : tasks_) order.push_back(&task);
    std::ranges::stable_sort(order, {},
                             [&](const Task* task) { return std::pair(!task->tuner->was_stale(), work(*task)); });
    std::size_t prepared = 0;
    for (std::size_t i = 0; i < order.size() && !context_->must_stop(); ++i) {
      for (; prepared < std::min(order.size(), i + batch_size()); ++prepared) {
        const ProblemTuner& tuner = *order[prepared]->tuner;
        for (const Config& config : tuner.first_candidates())
          context_->measurer.prepare({.problem = tuner.key(), .config = config.text()});
      }
      Task& task = *order[i];
      if (!task.tuner->winner() && !can_finish(task)) continue;
      for (const Config& config : task.tuner->first_candidates()) {
        // While it waits here, the worker keeps the GPU's clock up.
        context_->measurer.first_ready({{.problem = task.tuner->key(), .config = config.text()}}, context_->deadline);
        screen(task, config);
      }
      settle(task);
      if (const std::optional<Winner>& winner = task.tuner->winner(); winner && work(task) > largest_work_) {
        largest_work_ = work(task);
        slowness_ = winner->time_ns / 1e9 / largest_work_;
      }
    }
  }

  /// Keeps the compilers fed, and measures whichever candidate is ready. It stays with one problem while it can,
  /// because a change means new inputs and a new reference result.
  void search() {
    Task* current = nullptr;
    while (!context_->must_stop()) {
      std::erase_if(pending_, [&](const Pending& each) {
        return !each.task->error.empty() || !has_time_for_candidate(*each.task);
      });
      while (pending_.size() <= batch_size() && propose_batch()) {
      }
      if (pending_.empty()) break;
      const Clock::time_point start = Clock::now();
      const Pending next = take_ready(current);
      Task& task = *next.task;
      if (Task* previous = std::exchange(current, &task); previous != nullptr && previous != current) settle(*previous);
      screen(task, next.config);
      const double seconds = seconds_since(start);
      task.candidate_seconds += (seconds - task.candidate_seconds) / 4;
      task.spent_seconds += seconds;
      --task.pending;
      if (++task.unsettled >= batch_size() / 2 || !has_time_for_candidate(task)) settle(task);
    }
    if (current != nullptr) settle(*current);
  }

  void report_winners() const {
    for (const Task& task : tasks_) {
      const std::optional<Winner>& winner = task.tuner->winner();
      if (winner && options_->on_last_winner) options_->on_last_winner(*winner);
    }
  }

  TuningResult result() const {
    TuningResult result{.problems = {}, .outcomes = context_->outcomes, .is_exhausted = !context_->must_stop()};
    for (const Task& task : tasks_) {
      const ProblemTuner& tuner = *task.tuner;
      std::string error = task.error;
      if (error.empty() && !tuner.winner() && !tuner.last_failure().empty())
        error = "no config has passed; the last: " + tuner.last_failure();
      result.problems.push_back({.problem = tuner.problem().shared_from_this(),
                                 .count = task.count,
                                 .winner = tuner.winner(),
                                 .error = error});
      result.is_exhausted = result.is_exhausted && task.is_exhausted && task.pending == 0 && !tuner.has_given_up();
    }
    return result;
  }

 private:
  std::size_t batch_size() const {
    return context_->device.kind == DeviceKind::cpu ? 4 : std::max(2 * core_count(), 8U);
  }

  double seconds_per_candidate() const { return context_->device.kind == DeviceKind::cpu ? 0.5 : 0.5 / core_count(); }

  double work(const Task& task) const {
    return context_->device.estimate_seconds(task.tuner->problem().flops(), task.tuner->problem().bytes());
  }

  /// Whether the reference and a few runs fit in the time left, going by the largest problem so far.
  bool can_finish(const Task& task) const {
    constexpr double kTellingWork = 5e-3;  // a smaller problem's time is mostly overhead
    const double slowness = largest_work_ > kTellingWork ? slowness_ : std::min(slowness_, 0.1);
    return 6 * slowness * work(task) < seconds_until(context_->deadline);
  }

  /// The gain from more search falls with the search so far, so the best split of the budget goes with the square root
  /// of count x time. This is the next second's gain, up to a factor.
  std::pair<bool, double> priority(const Task& task) const {
    const std::optional<Winner>& winner = task.tuner->winner();
    const bool is_urgent = (!winner || task.tuner->was_stale()) && task.proposed == 0;
    const double spent =
        task.spent_seconds +
        (static_cast<double>(task.pending) * std::max(task.candidate_seconds, seconds_per_candidate())) + 1;
    return {is_urgent, task.count * (winner ? winner->time_ns : 1e9 * work(task)) / (spent * spent)};
  }

  bool has_time_for_candidate(const Task& task) const {
    const std::optional<Winner>& winner = task.tuner->winner();
    if (!winner) return can_finish(task);
    // The candidate, and the final that it may call for.
    const double needed =
        task.candidate_seconds + 0.15 + (12 * std::max(winner->time_ns, winner->default_time_ns) / 1e9);
    return std::max(needed, task.candidate_seconds + task.tuner->settle_seconds()) < seconds_until(context_->deadline);
  }

  /// Returns whether any problem is left to search.
  bool propose_batch() {
    Task* best = nullptr;
    for (Task& task : tasks_) {
      if (task.is_exhausted || !task.error.empty() || (best != nullptr && priority(task) <= priority(*best))) continue;
      if (has_time_for_candidate(task)) best = &task;
    }
    if (best == nullptr) return false;
    if (best->proposed > 0) suggest_neighbours(*best);  // the cost model's come first
    const std::vector<Config> configs = best->tuner->propose(batch_size() / 2);
    for (const Config& config : configs) {
      pending_.push_back(
          {.task = best, .config = config, .candidate = {.problem = best->tuner->key(), .config = config.text()}});
      context_->measurer.prepare(pending_.back().candidate);
    }
    best->is_exhausted = configs.empty();
    best->proposed += configs.size();
    best->pending += configs.size();
    return true;
  }

  Pending take_ready(const Task* preferred) {
    std::ranges::stable_partition(pending_, [&](const Pending& each) { return each.task == preferred; });
    std::vector<Candidate> candidates;
    for (const Pending& each : pending_) candidates.push_back(each.candidate);
    const auto ready =
        pending_.begin() + static_cast<std::ptrdiff_t>(context_->measurer.first_ready(candidates, context_->deadline));
    Pending taken = std::move(*ready);
    pending_.erase(ready);
    return taken;
  }

  void suggest_neighbours(Task& task) const {
    constexpr int kNeighbours = 4;
    std::multimap<double, std::string> configs;
    const auto consider = [&](const Problem& problem, const std::string& config, bool is_of_this_model) {
      // Another device counts as two doublings of a size.
      if (const auto distance = task.tuner->problem().unfused().distance(problem.unfused()))
        configs.emplace(*distance + (is_of_this_model ? 0 : 2), config);
    };
    for (const auto& [problem, config, is_here] : outside_winners_) consider(*problem, config, is_here);
    for (const Task& other : tasks_) {
      const std::optional<Winner>& winner = other.tuner->winner();
      if (winner && &other != &task && winner->config != winner->default_config)
        consider(other.tuner->problem(), winner->config, true);
    }
    int taken = 0;
    for (const auto& [distance, text] : configs) {
      if (++taken > kNeighbours) break;
      if (const auto config = context_->library.adapt_config(text)) task.tuner->suggest(*config);
    }
  }

  /// A problem that cannot be measured is set aside, and the others go on.
  void attempt(Task& task, const std::function<void()>& action) const {
    if (context_->must_stop() || !task.error.empty()) return;
    context_->report_progress(task.tuner->key());
    try {
      action();
    } catch (const MeasurementError& error) {
      task.error = error.what();
    }
  }

  void screen(Task& task, const Config& config) const {
    attempt(task, [&] { task.tuner->screen(config); });
  }

  void settle(Task& task) const {
    attempt(task, [&] { task.tuner->settle(); });
    task.unsettled = 0;
  }

  TuningContext* context_;
  const TuningOptions* options_;
  std::deque<Task> tasks_;
  std::vector<Pending> pending_;  // being compiled
  std::vector<OutsideWinner> outside_winners_;
  double largest_work_ = 0;
  double slowness_ = 0;  // measured time over estimated
};

/// A mistake in a user's GLSL would otherwise be met once for every config.
void check_compiles(const Plan& plan) {
  try {
    for (const Dispatch& dispatch : plan.dispatches) compile_shader(dispatch.shader);
  } catch (const CompileError& error) {
    throw InputError(error.what());
  }
}

}  // namespace

TuningResult tune(const std::vector<Workload>& workloads, const TemplateLibrary& library, const DeviceInfo& device,
                  Store& store, Measurer& measurer, const TuningOptions& options) {
  const double closing_seconds = std::min(0.3, options.budget_seconds / 20);  // to stop the worker and print
  TuningContext context{
      .library = library,
      .device = device,
      .store = store,
      .run = store.begin_run(device, workloads, options.budget_seconds),
      .measurer = measurer,
      .deadline = seconds_from_now(options.budget_seconds - closing_seconds - seconds_since(options.start)),
      .shipped = options.shipped};
  const Clock::time_point end = context.deadline;
  if (options.on_progress) {
    context.on_progress = [&](int candidates, const std::string& problem) {
      options.on_progress({.seconds_left = seconds_until(end), .candidates = candidates, .problem = problem});
    };
  }
  SurveyResult surveyed = survey(context, options.survey, count_distinct_problems(workloads));
  Learners learners(context, workloads, surveyed);
  const double learning_seconds = learners.empty() ? 0 : std::min(2.0, options.budget_seconds / 20);
  context.deadline = seconds_from_now(seconds_until(end) - learning_seconds);
  Scheduler scheduler(context, options, workloads);
  TuningResult result;
  try {
    scheduler.give_first_winners();
    if (!context.must_stop()) scheduler.search();
    result = scheduler.result();
    if (!interrupted()) learners.learn(learning_seconds);
    store.end_run(context.run, interrupted() ? "interrupted" : "finished");
  } catch (...) {
    scheduler.report_winners();
    throw;
  }
  scheduler.report_winners();
  result.survey = std::move(surveyed);
  return result;
}

Workload default_workload(const DeviceInfo& device, std::vector<DType> dtypes) {
  constexpr double kSlowestSeconds = 0.05;
  if (dtypes.empty())
    dtypes = device.features.storage16 ? std::vector{DType::f32, DType::f16} : std::vector{DType::f32};
  Workload workload = builtin_workload("default", dtypes);
  std::erase_if(workload.entries, [&](const WorkloadEntry& entry) {
    const Problem& problem = *entry.problem;
    // A CPU driver is given the same problems whatever its cores, as it runs far below their speed.
    DeviceInfo judged = device;
    if (device.kind == DeviceKind::cpu) judged.cores = 2;
    return judged.estimate_seconds(problem.flops(), problem.bytes()) > kSlowestSeconds ||
           problem.bytes() > static_cast<double>(device.max_buffer_bytes) / 8;
  });
  return workload;
}

void check_device_can_run(const Workload& workload, const TemplateLibrary& library, const DeviceInfo& device) {
  for (const WorkloadEntry& entry : workload.entries) {
    with_context(entry.origin, [&] {
      check_fixture_fits(*entry.problem, device);
      const SearchSpace space(library, device, entry.problem->dense_call());
      if (const Config config = space.default_config(); config.kernel->is_users) {
        check_compiles(space.plan(config));
        const Template& reference = library.own_kernel(entry.problem->family()).reference;
        check_compiles(
            SearchSpace(library, device, entry.problem->reference_call()).plan(Config::with_defaults(reference)));
      }
    });
  }
}

}  // namespace vktune
