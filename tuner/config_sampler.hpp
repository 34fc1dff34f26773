#pragma once

#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "generator/search_space.hpp"

namespace vktune {

/// Draws worthwhile configs from a space, which must outlive it.
class ConfigSampler {
 public:
  using Accept = std::function<bool(const Config&)>;

  ConfigSampler(const SearchSpace& space, std::uint64_t seed) : space_(&space), random_(seed) {}

  /// Each accepted config of the templates has the same chance, unless very few are left. Nothing if none is.
  std::optional<Config> uniform(const std::vector<const Template*>& templates, const Accept& accept);

  /// Quicker, but it favours sparse corners. Nothing if the template has no accepted config.
  std::optional<Config> any(const Template& kernel, const Accept& accept);

  /// The same, but it gives up after some short attempts.
  std::optional<Config> try_any(const Template& kernel, const Accept& accept, int attempts = kUsualAttempts);

  /// Those that differ in one parameter.
  std::vector<Config> neighbours(const Config& config) const;

  /// One of these, the earlier the likelier, with some parameters changed. It may fail.
  std::optional<Config> variation(const std::vector<const Config*>& parents);

 private:
  static constexpr int kUsualAttempts = 16;

  std::size_t pick(std::size_t count) { return std::uniform_int_distribution<std::size_t>(0, count - 1)(random_); }
  bool is_worthwhile(const Config& config) const { return !space_->objection(config, Admit::worthwhile); }
  void mutate(Config& config);

  const SearchSpace* space_;
  std::mt19937_64 random_;
  bool is_sparse_ = false;  // too few configs are left for blind draws to hit one
};

}  // namespace vktune
