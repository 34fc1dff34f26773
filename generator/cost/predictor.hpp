#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <vector>

#include "generator/cost/cost_model.hpp"

namespace vktune {

struct Prediction {
  Config config;
  double time_ns = 0;
  double cost_ns = 0;  // what competes: with the toll for its workspace, and any margin for the model's doubt
};

/// A cost model, made ready for the templates of today. Threads may share it. The library must outlive it.
class Predictor {
 public:
  /// `memory_slowness` is how much longer than the model's device this one takes for a byte, beside its arithmetic.
  Predictor(const TemplateLibrary& library, CostModel model, double memory_slowness = 1);

  const CostModel& model() const { return model_; }

  /// The portfolio's configs that reach the problem, the nearest first.
  std::vector<const Config*> offers(const Problem& problem, double farthest = HUGE_VAL) const;

  /// The portfolio's offers and the best presets, each with its best split, cheapest first. Empty if no offer reaches
  /// the problem.
  std::vector<Prediction> rank(const SearchSpace& space) const;

 private:
  friend class Forecast;

  struct Expert {
    OutlineRecipe recipe;
    std::size_t network;
    std::vector<std::size_t> inputs;  // where an outline has each of the network's
  };

  struct Offer {
    Config config;
    ProblemPtr home;
    double reach;
  };

  CostModel model_;
  float memory_shift_;
  std::map<const Template*, Expert> experts_;
  std::vector<Offer> offers_;
};

/// The predictions for one call. The predictor and the space must outlive it.
class Forecast {
 public:
  Forecast(const Predictor& predictor, const SearchSpace& space) : predictor_(&predictor), space_(&space) {}

  bool knows(const Template& kernel) const { return predictor_->experts_.contains(&kernel); }

  /// Nothing if the config is not admitted, or its template is unknown.
  std::optional<Prediction> of(const Config& config, Admit admit);

  /// Whether the model has measured configs like that of the last prediction.
  bool is_familiar() const;

  /// By all members of the network, where the others go by one. The config must be one that those have given.
  Prediction with_doubt(const Config& config);

  /// With the best of a few worthwhile splits, which are far apart. It stops early if none could beat the rival.
  std::optional<Prediction> with_rough_split(Config config, double rival_ns = HUGE_VAL);

  /// With the best of the splits around its own.
  Prediction with_fine_split(Prediction rough);

 private:
  const Predictor* predictor_;
  const SearchSpace* space_;
  std::map<const Template*, Outliner> outliners_;
  Outline whole_;
  Outline outline_;
  const std::pair<const Template* const, Predictor::Expert>* expert_ = nullptr;  // these two of the outline
  const Network* network_ = nullptr;
  Network::Trace trace_;
};

}  // namespace vktune
