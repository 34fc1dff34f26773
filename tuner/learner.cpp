#include "tuner/learner.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "db/lessons.hpp"
#include "support/thread_pool.hpp"

namespace vktune {

std::size_t effort_of_each(std::size_t fits, double seconds) {
  const auto rounds = ceil_div<std::size_t>(fits, core_count());
  // Too little would spoil a model, and that is worse than ending late.
  return effort_of(std::max(seconds / static_cast<double>(rounds), 0.25));
}

Learner::Learner(TuningContext& context, Subject subject, const Advisers& advisers)
    : context_(&context),
      subject_(std::move(subject)),
      stored_before_(context.store.count_timings(context.run, subject_)) {
  if (const std::span<const Adviser> known = advisers.of(subject_); !known.empty()) {
    guide_ = std::make_shared<Predictor>(known.front().predictor);
    if (known.front().is_own) prior_ = guide_;
  }
  for (const DeviceCeilings& each : context.store.ceilings()) {
    if (each.device.key() != context.device.identity.key() || !each.ceilings.is_known()) continue;
    options_.launch_ns = 1e3 * each.ceilings.dispatch_us;
    options_.byte_ns = 1 / each.ceilings.copy_gb_per_s;
  }
}

void Learner::read(const std::function<bool(const std::string& problem)>& is_wanted) {
  const TemplateLibrary& library = context_->library;
  std::map<std::string, std::optional<Config>> configs;
  const auto measured = context_->store.timings(context_->run, subject_);
  for (const auto& [key, measurements] : measured) {
    Lesson lesson{.problem = is_wanted(key) ? parse_stored_problem(key, library.own_families()) : nullptr};
    if (!lesson.problem) continue;
    std::map<Config, double> latest;
    for (const Measurement& each : measurements) {
      const auto [known, is_new] = configs.try_emplace(each.config);
      std::optional<Config>& config = known->second;
      if (is_new) config = library.adapt_config(each.config);
      if (config && config->kernel->hash == each.template_hash) latest[*config] = each.score_ns;
    }
    for (const auto& [config, time_ns] : latest) lesson.timings.push_back({.config = config, .time_ns = time_ns});
    timings_ += lesson.timings.size();
    lessons_.push_back(std::move(lesson));
  }
  // Those of an export come with no measurements.
  for (const Winner& winner : context_->store.winners()) {
    if (winner.device.key() != context_->device.identity.key() || measured.contains(winner.problem) ||
        !is_wanted(winner.problem))
      continue;
    std::optional<Lesson> lesson = lesson_of(winner, library);
    if (!lesson || Subject::of(*lesson->problem) != subject_ ||
        lesson->timings.front().config.kernel->hash != winner.template_hash)
      continue;
    timings_ += lesson->timings.size();
    lessons_.push_back(std::move(*lesson));
  }
}

void Learner::load() {
  read([](const std::string&) { return true; });
  if (prior_ && std::cmp_less_equal(prior_->model().measurements, timings_)) prior_ = nullptr;
}

void Learner::load_for_survey() {
  prior_ = guide_;
  load();
}

bool Learner::load_news(const std::set<std::string>& problems) {
  // Learning everything again takes longer than a short run should. It is worth that while the data are few, or once a
  // merge has brought many.
  constexpr std::int64_t kFewTimings = 4000;
  added_ = context_->store.count_timings(context_->run, subject_) - stored_before_;
  const std::int64_t learnt = prior_ ? prior_->model().measurements : 0;
  const bool is_behind = 4 * learnt < 3 * stored_before_;
  if (added_ == 0 && !is_behind) return false;
  if (is_behind || learnt < kFewTimings) {
    load();
  } else {
    read([&](const std::string& key) { return problems.contains(key); });
  }
  return timings_ > 0;
}

void Learner::add(Lesson lesson) {
  timings_ += lesson.timings.size();
  added_ += std::ssize(lesson.timings);
  lessons_.push_back(std::move(lesson));
}

std::function<CostModel()> Learner::fitting(std::size_t effort, std::size_t members) const {
  FitOptions options = options_;
  options.effort = effort;
  options.members = members;
  options.prior = prior_.get();
  return [context = context_, options, lessons = lessons_, prior = prior_, added = added_] {
    CostModel model = fit_cost_model(context->library, context->device, lessons, options);
    if (prior) model.measurements = prior->model().measurements + added;  // it may have had some of the lessons
    return model;
  };
}

void Learner::store(const CostModel& model) const {
  if (model.networks.empty()) return;
  context_->store.set_model({.device = context_->device.identity,
                             .size = size_of(context_->device),
                             .subject = subject_,
                             .body = to_line(to_object(model))});
}

Learners::Learners(TuningContext& context, const std::vector<Workload>& workloads, const SurveyResult& surveyed) {
  std::set<Subject> subjects;
  for (const Workload& workload : workloads) {
    for (const WorkloadEntry& entry : workload.entries) {
      problems_.insert(entry.problem->key());
      subjects.insert(Subject::of(*entry.problem));
    }
  }
  const Advisers advisers(context.library, context.device, context.known());
  for (const Subject& subject : subjects) {
    if (!surveyed.subjects.contains(subject)) learners_.emplace_back(context, subject, advisers);
  }
}

void Learners::learn(double seconds) {
  std::erase_if(learners_, [&](Learner& learner) { return !learner.load_news(problems_); });
  if (learners_.empty()) return;
  const std::size_t effort = effort_of_each(learners_.size(), seconds / 2);
  ThreadPool pool(core_count());
  std::vector<std::shared_future<CostModel>> models;
  for (const Learner& learner : learners_) models.push_back(pool.submit(learner.fitting(effort)));
  for (std::size_t i = 0; i < learners_.size(); ++i) learners_[i].store(models[i].get());
}

}  // namespace vktune
