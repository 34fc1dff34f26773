#include "tuner/tuner.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "support/fail.hpp"
#include "tuner/fixture.hpp"
#include "tuner/problem_tuner.hpp"

namespace vktune {
namespace {

/// A problem's place in the schedule.
struct Task {
  std::unique_ptr<ProblemTuner> tuner;
  double count = 0;
  double spent_seconds = 0;
  double candidate_seconds = 0;  // of its last batch
  int batches = 0;
  int pending_batches = 0;
  bool is_exhausted = false;
  std::string error{};
};

struct Batch {
  Task* task = nullptr;
  std::vector<Config> configs;
};

class Scheduler {
 public:
  Scheduler(TuningContext& context, const TuningOptions& options, const std::vector<Workload>& workloads)
      : context_(&context), options_(&options) {
    const std::vector<Winner> winners = context.store.winners();
    std::map<std::string, Task*> by_key;
    for (const Workload& workload : workloads) {
      for (const WorkloadEntry& entry : workload.entries) {
        Task*& task = by_key[entry.problem->key()];
        if (task == nullptr) {
          task = &tasks_.emplace_back(Task{.tuner = std::make_unique<ProblemTuner>(context, entry.problem, options.only, winners)});
        }
        task->count += static_cast<double>(entry.count);
      }
    }
    for (const Winner& winner : winners) {
      if (by_key.contains(winner.problem) && winner.device.same_model(context.device.identity)) continue;
      try {
        outside_winners_.emplace_back(parse_problem(winner.problem), winner.config);
      } catch (const InputError&) {
        continue;  // of a family that a later version added
      }
    }
  }

  /// Stale problems first, then the quick ones, so that a short budget serves as many as it can.
  void give_first_winners() {
    std::vector<Task*> order;
    for (Task& task : tasks_) order.push_back(&task);
    std::ranges::stable_sort(order, {}, [&](const Task* task) { return std::pair(!task->tuner->was_stale(), work(*task)); });
    std::size_t prepared = 0;
    for (std::size_t i = 0; i < order.size() && !context_->must_stop(); ++i) {
      for (; prepared < std::min(order.size(), i + batch_size()); ++prepared) {
        prepare({.task = order[prepared], .configs = order[prepared]->tuner->first_candidates()});
      }
      Task& task = *order[i];
      if (task.tuner->winner() || can_finish(task)) measure({.task = &task, .configs = task.tuner->first_candidates()});
      if (const std::optional<Winner>& winner = task.tuner->winner(); winner && work(task) > largest_work_) {
        largest_work_ = work(task);
        slowness_ = winner->time_ns / 1e9 / largest_work_;
      }
    }
  }

  /// One batch compiles while the one before it is measured.
  void search() {
    std::optional<Batch> current = next_batch();
    while (!context_->must_stop()) {
      std::optional<Batch> next = next_batch();
      if (!current && !next) break;
      if (current) measure(*current);
      current = std::move(next);
    }
  }

  TuningResult result() const {
    TuningResult result{.problems = {}, .outcomes = context_->outcomes, .is_exhausted = !context_->must_stop()};
    for (const Task& task : tasks_) {
      const ProblemTuner& tuner = *task.tuner;
      std::string error = task.error;
      if (error.empty() && !tuner.winner() && !tuner.last_failure().empty()) error = "no config has passed; the last: " + tuner.last_failure();
      result.problems.push_back({.problem = tuner.problem().shared_from_this(), .count = task.count, .winner = tuner.winner(), .error = error});
      result.is_exhausted = result.is_exhausted && task.is_exhausted;
    }
    return result;
  }

 private:
  std::size_t batch_size() const { return context_->device.kind == DeviceKind::cpu ? std::min(core_count() + 2, 8U) : std::max(2 * core_count(), 8U); }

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
    const bool is_urgent = !winner || (task.tuner->was_stale() && task.batches == 0);
    const double batch_seconds = std::max(task.candidate_seconds * static_cast<double>(batch_size()), 0.5);
    const double spent = task.spent_seconds + (task.pending_batches * batch_seconds) + 1;
    return {is_urgent && task.batches < 2, task.count * (winner ? winner->time_ns : 1e9 * work(task)) / (spent * spent)};
  }

  bool has_time_for_candidate(const Task& task) const {
    const std::optional<Winner>& winner = task.tuner->winner();
    if (!winner) return can_finish(task);
    // The candidate, and the final that it may call for.
    const double needed = task.candidate_seconds + 0.15 + (12 * std::max(winner->time_ns, winner->default_time_ns) / 1e9);
    return std::max(needed, task.candidate_seconds + task.tuner->settle_seconds()) < seconds_until(context_->deadline);
  }

  std::optional<Batch> next_batch() {
    while (true) {
      Task* best = nullptr;
      for (Task& task : tasks_) {
        if (task.is_exhausted || !task.error.empty() || (best != nullptr && priority(task) <= priority(*best))) continue;
        if (has_time_for_candidate(task)) best = &task;
      }
      if (best == nullptr) return std::nullopt;
      suggest_neighbours(*best);
      Batch batch{.task = best, .configs = best->tuner->propose(batch_size())};
      best->is_exhausted = batch.configs.empty();
      if (best->is_exhausted) continue;
      ++best->batches;
      ++best->pending_batches;
      prepare(batch);
      return batch;
    }
  }

  void suggest_neighbours(Task& task) const {
    constexpr int kNeighbours = 4;
    std::multimap<double, std::string> configs;
    const auto consider = [&](const Problem& problem, const std::string& config) {
      if (const auto distance = task.tuner->problem().distance(problem)) configs.emplace(*distance, config);
    };
    for (const auto& [problem, config] : outside_winners_) consider(*problem, config);
    for (const Task& other : tasks_) {
      const std::optional<Winner>& winner = other.tuner->winner();
      if (winner && &other != &task && winner->config != winner->default_config) consider(other.tuner->problem(), winner->config);
    }
    int taken = 0;
    for (const auto& [distance, text] : configs) {
      if (++taken > kNeighbours) break;
      if (const auto config = context_->library.adapt_config(text)) task.tuner->suggest(*config);
    }
  }

  void prepare(const Batch& batch) const {
    std::vector<std::string> texts;
    for (const Config& config : batch.configs) texts.push_back(config.text());
    if (!texts.empty()) context_->measurer.prepare(batch.task->tuner->key(), texts);
  }

  void measure(const Batch& batch) {
    Task& task = *batch.task;
    const bool is_search = task.pending_batches > 0;
    const Clock::time_point start = Clock::now();
    try {
      int done = 0;
      for (const Config& config : batch.configs) {
        if (context_->must_stop() || !task.error.empty() || (is_search && !has_time_for_candidate(task))) break;
        report_progress(task);
        task.tuner->screen(config);
        if (is_search) task.candidate_seconds = seconds_since(start) / ++done;
      }
      if (task.error.empty()) task.tuner->settle();
    } catch (const MeasurementError& error) {
      task.error = error.what();
    }
    if (!is_search) return;
    task.spent_seconds += seconds_since(start);
    --task.pending_batches;
  }

  void report_progress(const Task& task) const {
    if (!options_->on_progress) return;
    int candidates = 0;
    for (const auto& [outcome, count] : context_->outcomes) candidates += count;
    options_->on_progress({.seconds_left = seconds_until(context_->deadline), .candidates = candidates, .problem = task.tuner->key()});
  }

  TuningContext* context_;
  const TuningOptions* options_;
  std::deque<Task> tasks_;
  std::vector<std::pair<ProblemPtr, std::string>> outside_winners_;
  double largest_work_ = 0;
  double slowness_ = 0;  // measured time over estimated
};

}  // namespace

TuningResult tune(const std::vector<Workload>& workloads, const TemplateLibrary& library, const DeviceInfo& device,
                  Store& store, Measurer& measurer, const TuningOptions& options) {
  TuningContext context{.library = library,
                        .device = device,
                        .store = store,
                        .run = store.begin_run(device, workloads, options.budget_seconds),
                        .measurer = measurer,
                        .deadline = seconds_from_now(options.budget_seconds - seconds_since(options.start))};
  Scheduler scheduler(context, options, workloads);
  scheduler.give_first_winners();
  if (!context.must_stop()) scheduler.search();
  store.end_run(context.run, interrupted() ? "interrupted" : "finished");
  return scheduler.result();
}

Workload default_workload(const DeviceInfo& device, std::vector<DType> dtypes) {
  constexpr double kSlowestSeconds = 0.05;
  if (dtypes.empty()) dtypes = device.features.storage16 ? std::vector{DType::f32, DType::f16} : std::vector{DType::f32};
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
      SearchSpace(library, device, entry.problem->dense_call()).default_config();
    });
  }
}

}  // namespace vktune
