#pragma once

#include <deque>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "generator/search_space.hpp"

namespace vktune {

/// A verified config and its score.
struct Ranked {
  Config config;
  double score_ns = 0;
};

/// Proposes configs to measure, each once: first the seeds, then mostly variations of the best so far and some at
/// random. Given time, it visits every worthwhile config. The space must outlive it.
class Search {
 public:
  Search(const SearchSpace& space, std::vector<const Template*> templates, std::uint64_t seed);

  /// Never to be proposed.
  void exclude(const std::string& config) { seen_.insert(config); }

  /// To be proposed early, if it is legal.
  void suggest(const Config& config);

  /// `ranking` has the fastest first. Nothing means that the space is exhausted.
  std::optional<Config> propose(const std::vector<Ranked>& ranking);

 private:
  bool chance(double probability) { return std::bernoulli_distribution(probability)(random_); }
  std::size_t pick(std::size_t count) { return std::uniform_int_distribution<std::size_t>(0, count - 1)(random_); }
  const Template* pick_template(const std::vector<Ranked>& ranking);
  std::optional<Config> vary(const Template* kernel, const std::vector<Ranked>& ranking);
  void mutate(Config& config);

  const SearchSpace* space_;
  std::vector<const Template*> templates_;  // those that may have configs left
  std::deque<Config> seeds_;
  std::unordered_set<std::string> seen_;
  std::mt19937_64 random_;
};

}  // namespace vktune
