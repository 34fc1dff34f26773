#include <algorithm>
#include <ranges>

#include "reports/numbers.hpp"
#include "reports/searches.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

constexpr int kSweeps = 12;
constexpr double kShrinkage = 1;     // as if each value had this many more candidates, on which it did nothing
constexpr int kLeastCandidates = 5;  // of a value that is shown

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
    std::vector<Json> described;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (Json parameter = describe(column); !parameter.is_null()) described.push_back(std::move(parameter));
    }
    std::ranges::sort(described, std::greater(), [](const Json& each) { return number_or_zero(each["weight"]); });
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

  /// For each problem that tried several of the parameter's values: by level, the mean log time less the other
  /// parameters' terms.
  std::vector<std::map<std::uint32_t, double>> adjusted_times(std::size_t column) const {
    std::vector<std::map<std::uint32_t, double>> problems;
    auto entry = columns_[column].begin();
    for (const std::size_t end : problem_ends_) {
      std::map<std::uint32_t, std::pair<double, int>> sums;
      for (; entry != columns_[column].end() && entry->first < end; ++entry) {
        if (counts_[entry->second] < kLeastCandidates) continue;
        sums[entry->second].first += residuals_[entry->first] + effects_[entry->second];
        ++sums[entry->second].second;
      }
      if (sums.size() < 2) continue;
      auto& means = problems.emplace_back();
      for (const auto& [level, sum] : sums) means[level] = sum.first / sum.second;
    }
    return problems;
  }

  /// The best value differs from problem to problem, so each is set against its problem's best. Null with no evidence.
  Json describe(std::size_t column) const {
    const std::vector problems = adjusted_times(column);
    if (problems.empty()) return nullptr;
    std::map<ConfigTable::Level, std::vector<double>> costs;
    double spread = 0;
    for (const auto& times : problems) {
      const auto [least, most] = std::ranges::minmax(times | std::views::values);
      spread += (most - least) / static_cast<double>(problems.size());
      for (const auto& [level, time] : times) costs[kernel_->levels[level]].push_back(time - least);
    }
    Json parameter = {
        {"name", costs.begin()->first.parameter}, {"weight", figure(std::exp(spread))}, {"problems", problems.size()}};
    for (const auto& [level, own] : costs) {
      parameter["values"].push_back({{"value", level.value},
                                     {"factor", figure(std::exp(median(own)))},
                                     {"problems", own.size()},
                                     {"wins", std::ranges::count(own, 0.0)}});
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
  std::ranges::sort(effects, std::greater(), [](const Json& each) { return number_or_zero(each["candidates"]); });
  return effects;
}

}  // namespace vktune
