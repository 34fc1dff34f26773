#include "tuner/survey.hpp"

#include <algorithm>
#include <deque>
#include <future>

#include "support/fail.hpp"
#include "support/thread_pool.hpp"
#include "tuner/learner.hpp"
#include "tuner/scout.hpp"

namespace vktune {
namespace {

constexpr std::size_t kCompilationsForVisit = 6;
constexpr std::size_t kMostChecks = 24;

// Of the budget.
constexpr double kShareForFitting = 0.05;
constexpr double kShareForChecks = 0.04;

/// One subject's part in a survey.
struct Study {
  Learner learner;
  Scout scout;
  double weight;
  std::shared_ptr<const Predictor> predictor = learner.guide();
  std::shared_future<CostModel> fit{};
  std::size_t fitted_timings = 0;
  std::array<double, 2> turns{};  // visits without compilations, and with them
  double compile_seconds = 0;     // of so many of the latter
  double compiled_visits = 0;
  SurveyResult::Part result{};

  /// The lowest is next. Each subject gets its share of the compilers' time, so those with quick shaders get more.
  double turn(std::size_t kind) const {
    constexpr double kFirstGuess = 1;
    return (turns.at(kind) + 1) / weight * (kind == 0 ? 1 : (compile_seconds + kFirstGuess) / (compiled_visits + 1));
  }
};

struct Stop {
  Study* study;
  Visit visit;
  std::string key = visit.problem->key();

  Candidate candidate(const Config& config) const { return {.problem = key, .config = config.text()}; }
};

class Surveyor {
 public:
  Surveyor(TuningContext& context, const SurveyPlan& plan) : context_(&context) {
    const Advisers advisers(context.library, context.device, context.known());
    std::random_device seeds;  // so that another run meets other problems
    for (const Subject& subject : plan.subjects) {
      const Shapes shapes(subject, context.device, seeds(), plan.dtypes);
      studies_.push_back({.learner = Learner(context, subject, advisers),
                          .scout = Scout(context.library, context.device, shapes, seeds()),
                          .weight = find_family(subject.family).shapes.weight});
      studies_.back().learner.load_for_survey();
      learners_.push_back(&studies_.back().learner);
      if (studies_.back().predictor) studies_.back().fitted_timings = studies_.back().learner.timings();
    }
  }

  /// Keeps the compilers fed. Whenever none of their work is ready, the device measures what needs no compiler.
  void explore(Clock::time_point until, std::size_t later_problems) {
    std::optional<Stop> spare;
    while (!context_->must_stop() && seconds_until(until) > seconds_for_winners(later_problems)) {
      refit();
      std::optional<Stop> next = take_ready();
      if (next) note_compile_time(*next);
      if (!next) next = std::exchange(spare, std::nullopt);
      const std::size_t wanted = visits_wanted();
      auto planning = std::async(std::launch::async, [&] {
        if (!spare) spare = plan(0);
        std::vector<Stop> stops;
        for (std::size_t i = 0; i < wanted; ++i) {
          if (std::optional<Stop> stop = plan(kCompilationsForVisit)) stops.push_back(std::move(*stop));
        }
        return stops;
      });
      const std::vector<Trial> trials = next ? measure(*next) : std::vector<Trial>();
      for (Stop& stop : planning.get()) enqueue(std::move(stop));
      if (next) learn(*next, trials);
      if (!next && !spare) await_compilers(until);
    }
  }

  /// First it measures what has compiled.
  void fit_and_store(double seconds) {
    const std::size_t effort = effort_of_each(studies_.size(), seconds);
    for (std::optional<Stop> next; !context_->must_stop() && (next = take_ready());) learn(*next, measure(*next));
    for (const Stop& stop : std::exchange(queue_, {})) discard(stop);
    ThreadPool pool(core_count());
    for (Study& study : studies_) {
      study.fit = {};
      if (study.result.problems > 0)
        study.fit = pool.submit(study.learner.fitting(Learner::Finish::full, effort, learners_));
    }
    for (Study& study : studies_) {
      study.predictor = study.fit.valid() ? std::make_shared<Predictor>(context_->library, study.fit.get()) : nullptr;
      if (study.predictor) study.learner.store(study.predictor->model());
    }
  }

  /// On problems that no fit has seen.
  void check(Clock::time_point until) {
    std::size_t turn = 0;
    while (!context_->must_stop() && Clock::now() < until) {
      for (; turn < kMostChecks * studies_.size() && queue_.size() < 2 * std::size_t{core_count()}; ++turn) {
        Study& study = studies_[turn % studies_.size()];
        if (auto visit = study.predictor ? study.scout.plan_check(*study.predictor) : std::nullopt)
          enqueue({&study, std::move(*visit)});
      }
      if (queue_.empty()) break;
      const std::optional<Stop> next = take_ready();
      if (!next) {
        await_compilers(until);
        continue;
      }
      const std::vector<Trial> trials = measure(*next);
      if (trials.empty() || !std::ranges::all_of(trials, &Trial::is_timed)) continue;
      next->study->result.checks.push_back({.problem = next->key,
                                            .predicted_ns = next->visit.predicted_ns,
                                            .time_ns = trials.front().time_ns,
                                            .default_time_ns = trials.back().time_ns});
    }
    for (const Stop& stop : std::exchange(queue_, {})) discard(stop);
  }

  SurveyResult finish() {
    SurveyResult result;
    for (Study& study : studies_) {
      if (!study.predictor) continue;
      CostModel model = study.predictor->model();
      if (!study.result.checks.empty()) model.checks = study.result.checks;
      study.learner.store(model);
      study.result.portfolio = model.portfolio.size();
      result.subjects.emplace(study.learner.subject(), study.result);
    }
    return result;
  }

  /// What it takes here to give so many problems a winner, but no more than the survey has had.
  double seconds_for_winners(std::size_t problems) const {
    constexpr double kCompilations = 2.5;
    constexpr double kTimingSeconds = 0.08;
    const double elapsed = seconds_since(start_);
    const double each = kTimingSeconds + (kCompilations * elapsed / static_cast<double>(compiled_ + 1));
    return std::min(static_cast<double>(problems) * each, elapsed);
  }

 private:
  std::optional<Stop> plan(std::size_t compilations) {
    const std::size_t kind = compilations > 0 ? 1 : 0;
    Study& study = *std::ranges::min_element(studies_, {}, [&](const Study& each) { return each.turn(kind); });
    ++study.turns.at(kind);
    std::optional<Visit> visit = study.scout.plan(study.predictor.get(), compilations);
    return visit ? std::optional(Stop{&study, std::move(*visit)}) : std::nullopt;
  }

  void note_compile_time(const Stop& stop) {
    compiled_ += stop.visit.compilations;
    ++stop.study->compiled_visits;
    // The others share their pipelines with these.
    for (const Config& config : std::span(stop.visit.awaited).first(stop.visit.compilations))
      stop.study->compile_seconds += context_->measurer.compile_seconds(stop.candidate(config));
  }

  bool is_ready(const Stop& stop) const {
    return std::ranges::all_of(stop.visit.awaited,
                               [&](const Config& each) { return context_->measurer.is_ready(stop.candidate(each)); });
  }

  /// One slow compilation holds up its whole visit, so there must be nearly one for each core.
  std::size_t visits_wanted() const {
    constexpr std::size_t kMostAtOnce = 3;
    const std::size_t enough = std::max(3 * core_count() / 4, 2U);
    return std::min(enough - std::min(queue_.size(), enough), kMostAtOnce);
  }

  void enqueue(Stop stop) {
    for (const Config& config : stop.visit.awaited) context_->measurer.prepare(stop.candidate(config));
    queue_.push_back(std::move(stop));
  }

  void discard(const Stop& stop) const {
    for (const Config& config : stop.visit.awaited) context_->measurer.discard(stop.candidate(config));
  }

  std::optional<Stop> take_ready() {
    auto ready = std::ranges::find_if(queue_, [&](const Stop& stop) { return is_ready(stop); });
    if (ready == queue_.end() && std::exchange(has_waited_in_vain_, false)) ready = queue_.begin();
    if (ready == queue_.end()) return std::nullopt;
    std::optional<Stop> taken = std::move(*ready);
    queue_.erase(ready);
    return taken;
  }

  /// If the worker is in trouble, measuring finds out what kind.
  void await_compilers(Clock::time_point until) {
    std::vector<Candidate> awaited;
    for (const Stop& stop : queue_) {
      const auto unready = [&](const Config& each) { return !context_->measurer.is_ready(stop.candidate(each)); };
      const auto first = std::ranges::find_if(stop.visit.awaited, unready);
      if (first == stop.visit.awaited.end()) return;
      awaited.push_back(stop.candidate(*first));
    }
    if (awaited.empty()) return;
    const std::size_t first = context_->measurer.first_ready(awaited, until);
    has_waited_in_vain_ = Clock::now() < until && !context_->measurer.is_ready(awaited[first]);
  }

  /// Stores the trials too. There are none if the problem cannot be measured, or time is up.
  std::vector<Trial> measure(const Stop& stop) {
    const auto& [study, visit, key] = stop;
    context_->report_progress(key);
    Contest contest{
        .problem = key, .configs = {}, .is_survey = true, .expected_ns = generous_ns(*visit.problem, context_->device)};
    for (const Config& config : visit.configs) contest.configs.push_back(config.text());
    std::vector<Trial> trials;
    try {
      trials = context_->measurer.measure(contest, context_->deadline).value_or(trials);
      failures_in_a_row_ = 0;
    } catch (const MeasurementError& error) {
      constexpr int kMostInARow = 8;
      if (++failures_in_a_row_ == kMostInARow) throw;
      warn(fmt::format("{} is left out of the survey: {}", key, error.what()));
    }
    std::vector<Measurement> measurements;
    for (std::size_t i = 0; i < trials.size(); ++i) {
      if (trials[i].outcome == Outcome::ok && trials[i].samples == 0) continue;
      ++context_->outcomes[trials[i].outcome];
      measurements.push_back({.config = contest.configs[i],
                              .template_hash = visit.configs[i].kernel->hash,
                              .trial = trials[i],
                              .score_ns = trials[i].time_ns});
    }
    if (!measurements.empty()) context_->store.add_measurements(context_->run, *visit.problem, measurements);
    return trials;
  }

  static void learn(const Stop& stop, const std::vector<Trial>& trials) {
    Study& study = *stop.study;
    study.scout.note_compiled(stop.visit);
    Lesson lesson{.problem = stop.visit.problem};
    for (std::size_t i = 0; i < trials.size(); ++i) {
      if (trials[i].is_timed())
        lesson.timings.push_back({.config = stop.visit.configs[i], .time_ns = trials[i].time_ns});
    }
    if (lesson.timings.empty()) return;
    ++study.result.problems;
    study.result.measurements += lesson.timings.size();
    study.learner.add(std::move(lesson));
  }

  /// Rough fits in the background, as the data grow, tell the scouts what is worth compiling.
  void refit() {
    constexpr std::size_t kLeastNews = 24;
    constexpr std::size_t kEpochs = 80;  // of its own lessons, which are about half of those in its pool
    for (Study& study : studies_) {
      const std::size_t timings = study.learner.timings();
      if (study.fit.valid()) {
        if (study.fit.wait_for(std::chrono::seconds(0)) != std::future_status::ready) continue;
        study.predictor = std::make_shared<Predictor>(context_->library, std::exchange(study.fit, {}).get());
      } else if (timings >= study.fitted_timings +
                                std::clamp<std::size_t>(study.fitted_timings / 4, kLeastNews, 100 * kLeastNews)) {
        study.fitted_timings = timings;
        const std::size_t effort = std::clamp(kEpochs * timings, effort_of(0.05), effort_of(0.5));
        study.fit = fitters_.submit(study.learner.fitting(Learner::Finish::rough, effort, learners_));
      }
    }
  }

  TuningContext* context_;
  Clock::time_point start_ = Clock::now();
  std::size_t compiled_ = 0;  // configs
  std::deque<Study> studies_;
  std::vector<const Learner*> learners_;  // of those
  std::vector<Stop> queue_;               // being compiled
  bool has_waited_in_vain_ = false;
  int failures_in_a_row_ = 0;
  ThreadPool fitters_{ceil_div(core_count(), 8U)};
};

}  // namespace

SurveyPlan SurveyPlan::of(const DeviceInfo& device, const std::vector<std::string>& families,
                          std::vector<DType> dtypes) {
  SurveyPlan plan{.dtypes = std::move(dtypes)};
  for (const Family& family : built_in_families()) {
    if (!families.empty() && std::ranges::count(families, family.name) == 0) continue;
    for (const DType dtype : family.shapes.dtypes) {
      const Subject subject = Subject::of(family.name, dtype);
      if (std::ranges::count(plan.subjects, subject) == 0 && !Shapes(subject, device, 0, plan.dtypes).empty())
        plan.subjects.push_back(subject);
    }
  }
  return plan;
}

SurveyPlan SurveyPlan::share(std::size_t index, std::size_t count) const {
  SurveyPlan own{.dtypes = dtypes};
  const std::size_t shares = std::min(count, subjects.size());
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    if (i % shares == index % shares) own.subjects.push_back(subjects[i]);
  }
  return own;
}

void SurveyResult::add(const SurveyResult& other) {
  for (const auto& [subject, part] : other.subjects) {
    Part& own = subjects[subject];
    own.problems += part.problems;
    own.measurements += part.measurements;
    own.portfolio = part.portfolio;
    std::ranges::copy(part.checks, std::back_inserter(own.checks));
  }
}

SurveyResult survey(TuningContext& context, const SurveyPlan& plan, std::size_t later_problems) {
  if (plan.subjects.empty()) return {};
  constexpr double kMostClosingSeconds = 60;  // a long survey needs no longer for fitting and checking
  const double seconds = seconds_until(context.deadline);
  const double closing = std::min((kShareForFitting + kShareForChecks) * seconds, kMostClosingSeconds);
  Surveyor surveyor(context, plan);
  surveyor.explore(seconds_from_now(seconds_until(context.deadline) - closing), later_problems);
  const Clock::time_point end = seconds_from_now(closing);
  surveyor.fit_and_store(interrupted() ? 1 : closing * kShareForFitting / (kShareForFitting + kShareForChecks));
  surveyor.check(end);
  return surveyor.finish();
}

}  // namespace vktune
