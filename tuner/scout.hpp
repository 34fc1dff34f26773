#pragma once

#include <map>
#include <optional>
#include <random>
#include <unordered_map>
#include <vector>

#include "generator/cost/predictor.hpp"
#include "generator/cost/shapes.hpp"

namespace vktune {

/// A problem, and the configs to measure on it.
struct Visit {
  ProblemPtr problem;
  std::vector<Config> configs{};
  std::vector<Config> awaited{};         // those of them whose pipelines are yet to compile
  std::vector<std::size_t> pipelines{};  // those, by a hash
  std::size_t compilations = 0;          // the first so many of `awaited` cause them
  double predicted_ns = 0;               // of the first config, in a check
};

/// Chooses what a survey measures for one subject. Compiling a config takes a hundred times as long as measuring it, so
/// problems come in forms that share their shaders, and each gets many compiled configs beside a few new ones.
class Scout {
 public:
  /// The library and the device must outlive it.
  Scout(const TemplateLibrary& library, const DeviceInfo& device, Shapes shapes, std::uint64_t seed)
      : library_(&library), device_(&device), shapes_(std::move(shapes)), random_(seed) {}

  /// A new problem, with up to so many configs that need a compilation. `predictor` may be null.
  std::optional<Visit> plan(const Predictor* predictor, std::size_t compilations);

  /// A problem of any form, with the predictor's pick and then the default.
  std::optional<Visit> plan_check(const Predictor& predictor);

  void note_compiled(const Visit& visit);

 private:
  class Planner;

  struct Cohort {
    Shapes::Form form;
    std::vector<Config> configs{};  // that have been ordered for it, without their splits
    int compiling_visits = 0;
    int other_visits = 0;
  };

  Cohort& cohort_to_compile_for();
  Cohort& cohort_to_measure();

  const TemplateLibrary* library_;
  const DeviceInfo* device_;
  Shapes shapes_;
  std::mt19937_64 random_;
  std::vector<Cohort> cohorts_;
  std::unordered_map<std::size_t, bool> pipelines_;  // those that have been ordered, and whether they have compiled
  std::map<Config, int> trials_;                     // by config without its split
};

}  // namespace vktune
