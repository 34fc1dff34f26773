#pragma once

#include <vector>

#include "generator/cost/cost_model.hpp"
#include "generator/cost/forecast.hpp"

namespace vktune {

/// A cost model, made ready for the templates of today. Threads may share it. The library must outlive it.
class Predictor {
 public:
  /// `memory_slowness` is how much longer than the model's device this one takes for a byte, beside its arithmetic.
  Predictor(const TemplateLibrary& library, CostModel model, double memory_slowness = 1);

  const CostModel& model() const { return model_; }
  const Experts& experts() const { return experts_; }

  std::vector<const Config*> portfolio() const;

  /// Whether a config of the portfolio does.
  bool reaches(const Problem& problem) const;

  /// Whether it has learnt from many measurements.
  bool is_experienced() const;

  /// Whether it has measured enough to judge the config of the forecast's last prediction, which may be new to it.
  bool can_judge(const Forecast& forecast) const;

  /// The few best of the likely configs, each with its best split, cheapest first. Empty if it does not reach the
  /// problem.
  std::vector<Prediction> rank(const SearchSpace& space) const;

 private:
  struct Offer {
    Config config;
    ProblemPtr home;
    double reach;
    std::size_t run = 1;  // of offers from here on whose homes are of one class
  };

  struct Candidate {
    const Config* config;
    double handicap;
  };

  /// Those that reach the problem, the nearest first.
  static std::vector<const Config*> offers(const Problem& problem, std::span<const Offer> some, double farthest);
  std::vector<Config> presets_to_weigh(const SearchSpace& space, bool is_routed) const;
  std::vector<Candidate> candidates(const SearchSpace& space, bool is_routed, bool can_generalize) const;
  std::vector<Prediction> rank(const SearchSpace& space, bool is_routed) const;

  CostModel model_;
  Experts experts_;
  std::vector<Offer> offers_;
  std::size_t routed_offers_ = 0;  // the first so many are known to the router
  std::optional<Guide> guide_;
};

}  // namespace vktune
