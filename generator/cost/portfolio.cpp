#include "generator/cost/portfolio.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "generator/workload.hpp"

namespace vktune {
namespace {

// For each class of problems, in one fit; and in all, after any number of them.
constexpr std::size_t kMostNew = 128;
constexpr std::size_t kMostHoldings = 4096;

// In shares of the best speed, summed over the problems. Each config is one more shader for programs to compile.
constexpr double kLeastGain = 0.03;

/// In doublings, beyond the problems that a config was measured on. The more problems a model has seen, the better it
/// can tell where a config is out of place.
/// A winner alone, with the default that it beat, tells nothing of that.
double extra_reach(std::span<const Lesson> lessons) {
  const auto problems = std::ranges::count_if(lessons, [](const Lesson& each) { return each.timings.size() >= 6; });
  return std::max(6.0, 3 * std::log2(static_cast<double>(problems + 1)));
}

/// Chooses among the configs of problems that have a distance.
class Cover {
 public:
  Cover(std::vector<const Lesson*> lessons, const TemplateLibrary& library, const DeviceInfo& device)
      : lessons_(std::move(lessons)), covered_(lessons_.size()) {
    for (std::size_t i = 0; i < lessons_.size(); ++i) {
      const SearchSpace space(library, device, lessons_[i]->problem->dense_call());
      const Config usual = space.default_config();
      std::vector<double> costs;
      for (const auto& [config, time_ns] : lessons_[i]->timings) costs.push_back(time_ns * space.toll(config));
      const double best = std::ranges::min(costs);
      for (std::size_t j = 0; j < costs.size(); ++j) {
        const Config& config = lessons_[i]->timings[j].config;
        double& share = shares_[config.without_split()][i];
        share = std::max(share, best / costs[j]);
        if (config == usual) covered_[i] = best / costs[j];
      }
    }
  }

  /// Counts on one that the portfolio has, where it reaches.
  void count_on(const Config& config, const Problem& home, double reach) {
    const auto known = shares_.find(config.without_split());
    if (known == shares_.end()) return;
    for (const auto& [i, share] : known->second) {
      if (lessons_[i]->problem->distance(home).value_or(reach + 1) > reach) continue;
      covered_[i] = std::max(covered_[i], share);
      is_reached_ = true;
    }
  }

  void extend(std::vector<Holding>& portfolio, double extra_reach) {
    std::vector<const Config*> chosen;
    for (bool is_first = !is_reached_; chosen.size() < kMostNew; is_first = false) {
      // The first is taken even with no gain: that the default is best here is worth knowing too.
      const auto merit = [&](const auto& each) {
        return gain_of(each.second) + (is_first ? 1e-6 * sum_of(each.second) : 0);
      };
      const auto best = std::ranges::max_element(shares_, {}, merit);
      if (!is_first && gain_of(best->second) < kLeastGain) break;
      chosen.push_back(&best->first);
      for (const auto& [i, share] : best->second) covered_[i] = std::max(covered_[i], share);
    }
    for (const Config* config : chosen) portfolio.push_back(holding_of(*config, extra_reach));
  }

 private:
  using Shares = std::map<std::size_t, double>;  // of the best speed, by problem

  double gain_of(const Shares& shares) const {
    double gain = 0;
    for (const auto& [i, share] : shares) gain += std::max(share - covered_[i], 0.0);
    return gain;
  }

  static double sum_of(const Shares& shares) {
    double sum = 0;
    for (const auto& [i, share] : shares) sum += share;
    return sum;
  }

  double apart(std::size_t one, std::size_t other) const {
    return lessons_[one]->problem->distance(*lessons_[other]->problem).value_or(0);
  }

  Holding holding_of(const Config& config, double extra_reach) const {
    constexpr double kLeading = 0.95;
    const Shares& shares = shares_.at(config);
    const double bar = kLeading * std::ranges::max_element(shares, {}, &Shares::value_type::second)->second;
    std::vector<std::size_t> led;
    for (const auto& [i, share] : shares) {
      if (share >= bar) led.push_back(i);
    }
    const std::size_t home = std::ranges::min(led, {}, [&](std::size_t one) {
      double sum = 0;
      for (const std::size_t other : led) sum += apart(one, other);
      return sum;
    });
    double reach = 0;
    for (const auto& [i, share] : shares) reach = std::max(reach, apart(home, i));
    return {.config = config.text(), .home = lessons_[home]->problem->key(), .reach = reach + extra_reach};
  }

  std::vector<const Lesson*> lessons_;
  std::map<Config, Shares> shares_;  // a config's is that of its best split
  std::vector<double> covered_;
  bool is_reached_ = false;
};

}  // namespace

void extend_portfolio(std::vector<Holding>& portfolio, std::span<const Lesson> lessons, const TemplateLibrary& library,
                      const DeviceInfo& device) {
  std::vector<std::vector<const Lesson*>> classes;
  for (const Lesson& lesson : lessons) {
    const auto own = std::ranges::find_if(
        classes, [&](const auto& each) { return each.front()->problem->distance(*lesson.problem).has_value(); });
    (own == classes.end() ? classes.emplace_back() : *own).push_back(&lesson);
  }
  std::vector<Cover> covers;
  for (auto& each : classes) covers.emplace_back(std::move(each), library, device);
  for (const auto& [text, key, reach] : portfolio) {
    const std::optional<Config> config = library.adapt_config(text);
    const ProblemPtr home = parse_stored_problem(key, library.own_families());
    for (Cover& cover : covers) {
      if (config && home) cover.count_on(*config, *home, reach);
    }
  }
  const std::size_t most = std::max(portfolio.size(), kMostHoldings);  // a router counts on the rows that there are
  for (Cover& cover : covers) cover.extend(portfolio, extra_reach(lessons));
  portfolio.resize(std::min(portfolio.size(), most));
}

}  // namespace vktune
