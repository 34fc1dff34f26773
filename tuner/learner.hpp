#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "generator/cost/fit.hpp"
#include "runtime/selection/advisers.hpp"
#include "tuner/context.hpp"
#include "tuner/survey.hpp"

namespace vktune {

/// For so many fits, which share the cores and the seconds.
std::size_t effort_of_each(std::size_t fits, double seconds);

/// The predictions that one core trains on in so long, on a slow machine.
constexpr std::size_t effort_of(double seconds) {
  return static_cast<std::size_t>(seconds * 400'000);
}

/// Makes the cost model of one subject: anew from all that the database has measured, or by improving a model that
/// knows about as much or more, as a shipped one does.
class Learner {
 public:
  Learner(TuningContext& context, Subject subject, const Advisers& advisers);

  const Subject& subject() const { return subject_; }

  /// The best model that was there before, even a similar device's. It may be null.
  const std::shared_ptr<const Predictor>& guide() const { return guide_; }

  /// Reads all of the subject's measurements, for a survey. That measures enough to improve a similar device's model
  /// too.
  void load_for_survey();

  /// Reads what a run on these problems has added, or all if no model has learnt the earlier ones.
  /// Returns whether there is anything to learn.
  bool load_news(const std::set<std::string>& problems);

  void add(Lesson lesson);
  std::size_t timings() const { return timings_; }

  /// A rough fit only guides a survey.
  enum class Finish : std::uint8_t { rough, full };

  /// A task that fits a model to the lessons so far. Any thread may run it. It learns from those of the `peers` too
  /// that have the same family.
  std::function<CostModel()> fitting(Finish finish, std::size_t effort, std::span<const Learner* const> peers) const;

  void store(const CostModel& model) const;

 private:
  bool is_much(std::int64_t news) const;
  void read(const std::function<bool(const std::string& problem)>& is_wanted);

  TuningContext* context_;
  Subject subject_;
  std::int64_t stored_before_;  // timings
  std::int64_t added_ = 0;
  std::shared_ptr<const Predictor> guide_;
  std::shared_ptr<const Predictor> prior_;
  FitOptions options_;
  std::vector<Lesson> lessons_;
  std::size_t timings_ = 0;
};

/// Those of the subjects of a run's workloads. A survey has just taught its own subjects far more.
class Learners {
 public:
  Learners(TuningContext& context, const std::vector<Workload>& workloads, const SurveyResult& surveyed);

  bool empty() const { return learners_.empty(); }

  /// Fits and stores their models, in about so long.
  void learn(double seconds);

 private:
  std::vector<Learner> learners_;
  std::set<std::string> problems_;
};

}  // namespace vktune
