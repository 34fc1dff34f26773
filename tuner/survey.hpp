#pragma once

// Measuring a device on problems from all over each family's space of shapes, to make its cost models.

#include <map>
#include <string>
#include <vector>

#include "generator/cost/cost_model.hpp"
#include "generator/cost/subject.hpp"
#include "tuner/context.hpp"

namespace vktune {

struct SurveyPlan {
  std::vector<Subject> subjects{};  // with none, there is no survey
  std::vector<DType> dtypes{};      // none means all

  /// All that the device can run of these families, or of all.
  static SurveyPlan of(const DeviceInfo& device, const std::vector<std::string>& families, std::vector<DType> dtypes);

  /// For one of `count` devices or jobs. They divide the subjects, so that merging their models loses nothing.
  SurveyPlan share(std::size_t index, std::size_t count) const;
};

struct SurveyResult {
  struct Part {
    std::size_t problems = 0;  // of this run, as are the measurements
    std::size_t measurements = 0;
    std::size_t portfolio = 0;
    std::vector<Check> checks{};
  };

  std::map<Subject, Part> subjects{};  // those that have got a model

  void add(const SurveyResult& other);
};

/// Stores the measurements as it goes. It ends by storing each model, and by checking it on new problems.
/// It leaves the time in which `later_problems` can get their first winners.
SurveyResult survey(TuningContext& context, const SurveyPlan& plan, std::size_t later_problems);

}  // namespace vktune
