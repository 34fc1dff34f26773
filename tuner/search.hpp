#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "support/clock.hpp"
#include "tuner/config_sampler.hpp"
#include "tuner/surrogate.hpp"

namespace vktune {

enum class Strategy : std::uint8_t {
  guided,  // the presets and suggestions, then what a model of the results so far expects most of
  random,
  exhaustive,
};

struct SearchOptions {
  Strategy strategy = Strategy::guided;
  std::vector<const Template*> only{};     // empty means all
  Variables fixed{};                       // parameters that are not searched
  std::size_t most_candidates = SIZE_MAX;  // for a problem, with those of earlier runs
  bool starts_with_presets = true;         // of a guided search
};

/// Proposes configs to measure, each once. Given time, every strategy visits every worthwhile config.
class Search {
 public:
  Search(const SearchSpace& space, const SearchOptions& options, std::uint64_t seed);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  /// A result, for a config that was proposed or not. It has no score if it failed.
  void observe(const Config& config, std::optional<double> score_ns);

  /// For a guided search to propose early, if it is worthwhile.
  void suggest(const Config& config);

  /// Up to `count`. None means that the space is exhausted, unless it has given up.
  std::vector<Config> propose(std::size_t count, Clock::time_point until = Clock::time_point::max());

  /// Whether the last proposal was cut short by its time or by an interrupt. Legal configs can be very hard to find.
  bool has_given_up() const { return has_given_up_; }

 private:
  struct Seen {
    Config config;
    bool is_pending = true;
    std::optional<double> score_ns{};
  };

  /// The configs of one template that a model knows: the measured, the pending, and from `first_new` on the others.
  struct Pool {
    std::vector<Config> configs;
    std::size_t first_new;
    Surrogate model;
  };

  bool is_new(const Config& config) const { return !seen_.contains({config.kernel->name, config.values}); }
  void seed_with_each_parameter(const Template& kernel);
  void take(const Config& config, std::vector<Config>& batch);
  void take_in_order(std::size_t count, std::vector<Config>& batch);
  void take_at_random(std::size_t count, std::vector<Config>& batch);
  void take_most_promising(std::size_t count, std::vector<Config>& batch);
  std::vector<Config> candidates(const Template& kernel, const std::vector<const Config*>& ranking);
  std::optional<Pool> pool_of(const Template& kernel, double best_ns);

  SearchSpace space_;
  ConfigSampler sampler_;
  Strategy strategy_;
  std::size_t most_candidates_;
  std::vector<const Template*> templates_;  // those that may have configs left
  std::deque<Config> seeds_;
  std::map<std::pair<std::string_view, std::vector<std::int64_t>>, Seen> seen_;
  std::optional<Config> cursor_;  // of an exhaustive search, in the first template
  Clock::time_point until_;
  bool has_given_up_ = false;
};

}  // namespace vktune
