#pragma once

#include <vector>

#include "generator/cost/lesson.hpp"
#include "generator/cost/predictor.hpp"

namespace vktune {

constexpr std::size_t kMostMembers = 3;

struct FitOptions {
  std::size_t effort = 1'000'000;  // in predictions, of which a core trains on about half a million a second
  std::size_t members = kMostMembers;
  double launch_ns = 0;  // from the device's ceilings, to start from; 0 if they are unknown
  double byte_ns = 0;
  const Predictor* prior = nullptr;  // a model whose measurements are not among the lessons, and that is to be improved
  std::vector<Lesson> kin{};         // of the family in another dtype. A new model learns from them too.
  bool is_prior_own = true;          // and not a similar device's, whose router will not do
  bool routes = true;                // whether it may get a new router. Otherwise it keeps the prior's.
};

/// From lessons of one subject. It passes over problems with a fused formula, and configs that are not legal.
CostModel fit_cost_model(const TemplateLibrary& library, const DeviceInfo& device, std::vector<Lesson> lessons,
                         const FitOptions& options);

}  // namespace vktune
