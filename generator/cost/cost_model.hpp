#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "generator/cost/network.hpp"
#include "generator/cost/router.hpp"
#include "support/json.hpp"

namespace vktune {

/// A config of the portfolio, and the problems that it is offered to.
struct Holding {
  std::string config;
  std::string home;  // the most typical of the problems on which it leads
  double reach = 0;  // from there, as `Problem::distance` counts
};

/// The model's pick for a problem that it had not seen.
struct Check {
  std::string problem;
  double predicted_ns = 0;
  double time_ns = 0;
  double default_time_ns = 0;
};

/// What a device's measurements of one subject have taught. docs/cost-model.md explains it.
struct CostModel {
  std::int64_t measurements = 0;
  double flops_per_byte = 0;  // of the device; 0 if it was unknown
  std::vector<Holding> portfolio{};
  std::vector<Network> networks{};
  std::optional<Router> router{};  // a small model has none
  std::vector<Check> checks{};

  /// Whether one of its templates has changed since.
  bool is_outdated(const TemplateLibrary& library) const;
};

/// The same model gives the same text.
Json to_object(const CostModel& model);

/// Throws InputError.
CostModel parse_cost_model(const Json& object);

/// What a model's checks say of it.
struct Grade {
  std::size_t problems = 0;
  double gain = 1;        // the geometric mean of the default's time over the pick's
  double least_gain = 1;  // with 95% confidence
  double most_gain = 1;
  double error = 0;  // the median share by which a prediction misses
};

Grade grade(std::span<const Check> checks);

}  // namespace vktune
