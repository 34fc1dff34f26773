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
  if (const Adviser* best = advisers.find(subject_, [](const Adviser&) { return true; })) {
    guide_ = std::make_shared<Predictor>(best->predictor);
    if (best->is_own) prior_ = guide_;
    options_.is_prior_own = best->is_own;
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

void Learner::load_for_survey() {
  prior_ = guide_;
  read([](const std::string&) { return true; });
}

bool Learner::is_much(std::int64_t news) const {
  return !prior_ || 4 * news > prior_->model().measurements;
}

bool Learner::load_news(const std::set<std::string>& problems) {
  const std::int64_t stored = context_->store.count_timings(context_->run, subject_);
  added_ = stored - stored_before_;
  // Learning everything again takes longer than a short run should. It is worth that once runs or merges have brought
  // much.
  const bool is_behind = is_much(stored - (prior_ ? prior_->model().measurements : 0));
  if (added_ > 0 || is_behind) read([&](const std::string& key) { return is_behind || problems.contains(key); });
  return timings_ > 0;
}

void Learner::add(Lesson lesson) {
  timings_ += lesson.timings.size();
  added_ += std::ssize(lesson.timings);
  lessons_.push_back(std::move(lesson));
}

std::function<CostModel()> Learner::fitting(Finish finish, std::size_t effort,
                                            std::span<const Learner* const> peers) const {
  FitOptions options = options_;
  options.effort = effort;
  options.members = finish == Finish::rough ? 1 : kMostMembers;
  // A model that knows most of the lessons, or more than them, is better improved than replaced.
  const auto timings = static_cast<std::int64_t>(timings_);
  const auto prior = prior_ && !is_much(timings - prior_->model().measurements) ? prior_ : nullptr;
  options.prior = prior.get();
  options.routes = finish == Finish::full;
  for (const Learner* peer : peers) {
    if (!prior && peer != this && peer->subject_.family == subject_.family)
      options.kin.insert(options.kin.end(), peer->lessons_.begin(), peer->lessons_.end());
  }
  return [context = context_, options = std::move(options), lessons = lessons_, prior, timings, added = added_] {
    CostModel model = fit_cost_model(context->library, context->device, lessons, options);
    // The prior may have had some of the lessons.
    if (prior) model.measurements = std::max(prior->model().measurements + added, timings);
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
  std::vector<const Learner*> peers;
  for (const Learner& learner : learners_) peers.push_back(&learner);
  for (const Learner& learner : learners_)
    models.push_back(pool.submit(learner.fitting(Learner::Finish::full, effort, peers)));
  for (std::size_t i = 0; i < learners_.size(); ++i) learners_[i].store(models[i].get());
}

}  // namespace vktune
