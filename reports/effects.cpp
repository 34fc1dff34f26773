#include "reports/effects.hpp"

#include <algorithm>
#include <ranges>

#include "reports/numbers.hpp"

namespace vktune {
namespace {

constexpr int kSweeps = 12;
constexpr double kShrinkage = 1;     // as if each value had this many more candidates, on which it did nothing
constexpr int kLeastCandidates = 5;  // of a value that counts in its parameter's weight

/// log time = a term for the problem + a term for each value, by backfitting.
class AdditiveModel {
 public:
  AdditiveModel(const ConfigTable::Kernel& kernel, const ConfigTable& configs)
      : kernel_(&kernel), configs_(&configs), effects_(kernel.levels.size()), counts_(kernel.levels.size()) {
    std::map<std::string, std::size_t> columns;
    for (const ConfigTable::Level& level : kernel.levels)
      column_of_.push_back(columns.try_emplace(level.parameter, columns.size()).first->second);
    columns_.resize(columns.size());
  }

  void add_problem(const std::vector<const Attempt*>& attempts) {
    for (const Attempt* attempt : attempts) {
      for (const std::uint32_t level : configs_->levels_of(*attempt)) {
        columns_[column_of_[level]].emplace_back(residuals_.size(), level);
        ++counts_[level];
      }
      residuals_.push_back(std::log(attempt->score_ns));
    }
    problem_ends_.push_back(residuals_.size());
  }

  Json fit() {
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      centre_problems();
      for (std::size_t column = 0; column < columns_.size(); ++column) refit(column);
    }
    std::map<std::string, std::map<std::int64_t, std::size_t>> parameters;
    for (std::size_t level = 0; level < counts_.size(); ++level) {
      if (counts_[level] > 0) parameters[kernel_->levels[level].parameter][kernel_->levels[level].value] = level;
    }
    std::vector<Json> described;
    for (const auto& [name, levels] : parameters) {
      if (Json parameter = describe(name, levels); !parameter.is_null()) described.push_back(std::move(parameter));
    }
    std::ranges::stable_sort(described, std::greater(),
                             [](const Json& each) { return number_or_zero(each["weight"]); });
    return {{"template", kernel_->name},
            {"candidates", residuals_.size()},
            {"problems", problem_ends_.size()},
            {"parameters", described}};
  }

 private:
  void centre_problems() {
    for (std::size_t begin = 0; const std::size_t end : problem_ends_) {
      const std::span own = std::span(residuals_).subspan(begin, end - begin);
      double mean = 0;
      for (const double residual : own) mean += residual / static_cast<double>(own.size());
      for (double& residual : own) residual -= mean;
      begin = end;
    }
  }

  void refit(std::size_t column) {
    std::vector<double> steps(effects_.size());
    for (const auto& [row, level] : columns_[column]) steps[level] += residuals_[row];
    for (std::size_t level = 0; level < steps.size(); ++level) {
      if (column_of_[level] != column) continue;
      steps[level] = (steps[level] - (kShrinkage * effects_[level])) / (counts_[level] + kShrinkage);
      effects_[level] += steps[level];
    }
    for (const auto& [row, level] : columns_[column]) residuals_[row] -= steps[level];
  }

  /// Null unless two values have candidates enough.
  Json describe(const std::string& name, const std::map<std::int64_t, std::size_t>& levels) const {
    std::vector<double> trusted;
    for (const std::size_t level : levels | std::views::values) {
      if (counts_[level] >= kLeastCandidates) trusted.push_back(effects_[level]);
    }
    if (trusted.size() < 2) return nullptr;
    const auto [least, most] = std::ranges::minmax(trusted);
    Json parameter = {{"name", name}, {"weight", figure(std::exp(most - least))}};
    for (const auto& [value, level] : levels) {
      if (counts_[level] < kLeastCandidates) continue;
      parameter["values"].push_back(
          {{"value", value}, {"factor", figure(std::exp(effects_[level] - least))}, {"candidates", counts_[level]}});
    }
    return parameter;
  }

  const ConfigTable::Kernel* kernel_;
  const ConfigTable* configs_;
  std::vector<double> effects_;  // this and the next two are by level
  std::vector<int> counts_;
  std::vector<std::size_t> column_of_;
  std::vector<std::vector<std::pair<std::uint32_t, std::uint32_t>>> columns_;  // a parameter's rows and their levels
  std::vector<double> residuals_;
  std::vector<std::size_t> problem_ends_;
};

}  // namespace

Json fit_effects(const std::vector<ProblemSearch>& searches, const ConfigTable& configs) {
  std::map<const ConfigTable::Kernel*, AdditiveModel> models;
  for (const ProblemSearch& search : searches) {
    std::map<const ConfigTable::Kernel*, std::vector<const Attempt*>> by_kernel;
    for (const Attempt& attempt : search.attempts) {
      if (attempt.is_timed()) by_kernel[&configs.kernel_of(attempt)].push_back(&attempt);
    }
    for (const auto& [kernel, attempts] : by_kernel) {
      if (attempts.size() > 1) models.try_emplace(kernel, *kernel, configs).first->second.add_problem(attempts);
    }
  }
  std::vector<Json> effects;
  for (AdditiveModel& model : models | std::views::values) {
    if (Json fitted = model.fit(); !fitted["parameters"].empty()) effects.push_back(std::move(fitted));
  }
  std::ranges::stable_sort(effects, std::greater(),
                           [](const Json& each) { return number_or_zero(each["candidates"]); });
  return effects;
}

}  // namespace vktune
