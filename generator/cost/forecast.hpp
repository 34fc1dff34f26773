#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <vector>

#include "generator/cost/network.hpp"

namespace vktune {

struct Prediction {
  Config config;
  double time_ns = 0;
  double cost_ns = 0;  // what competes: with the toll for its workspace, and any margin for the model's doubt
};

/// A cost model's networks, each with the template of today that it is for.
struct Experts {
  struct Expert {
    Network network;
    OutlineRecipe recipe;
    std::vector<std::size_t> inputs;  // where an outline has each of the network's
  };

  std::map<const Template*, Expert> by_template;
  float memory_shift = 0;  // added to the logarithm of the bytes

  /// It leaves out a network whose template is gone, or lacks one of its inputs. The library must outlive it.
  Experts(const TemplateLibrary& library, std::span<const Network> networks, double memory_slowness);
};

/// The predictions for one call. The experts and the space must outlive it.
class Forecast {
 public:
  Forecast(const Experts& experts, const SearchSpace& space) : experts_(&experts), space_(&space) {}

  bool knows(const Template& kernel) const { return experts_->by_template.contains(&kernel); }

  /// Nothing if the config is not admitted, or its template is unknown.
  std::optional<Prediction> of(const Config& config, Admit admit);

  /// Whether each parameter of the last prediction lies among the values that were measured.
  bool is_familiar() const;

  /// By all members of the network, where the others go by one. The config must be one that those have given.
  Prediction with_doubt(const Config& config);

  /// With the best of a few worthwhile splits, which are far apart. It stops early if none could beat the rival.
  std::optional<Prediction> with_rough_split(Config config, double rival_ns = HUGE_VAL);

  /// With the best of the splits around its own.
  Prediction with_fine_split(Prediction rough);

 private:
  struct Estimate {
    double time_ns;
    double cost_ns;
  };

  std::optional<Estimate> estimate(const Config& config, Admit admit);

  const Experts* experts_;
  const SearchSpace* space_;
  std::map<const Template*, Outliner> outliners_;
  // These are of the last estimate.
  const Template* kernel_ = nullptr;
  const Experts::Expert* expert_ = nullptr;
  Outliner* outliner_ = nullptr;
  Outline whole_;
  Outline outline_;  // with the network's inputs alone, standardized
  Network::Trace trace_;
};

}  // namespace vktune
