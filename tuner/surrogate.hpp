#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace vktune {

/// Guesses the speeds of one template's configs from those of others: a Gaussian process over their traits.
class Surrogate {
 public:
  using Traits = std::vector<std::int64_t>;

  /// The first of `configs` have been measured, with these `speeds`, as shares of the best of any template. The first
  /// `parameters` traits are the config's own values.
  Surrogate(const std::vector<Traits>& configs, std::span<const double> speeds, std::size_t parameters);

  /// By how much a config is expected to beat the best.
  double promise(std::size_t config) const;

  /// Takes it that a config will have its expected speed, so that its neighbours promise less.
  void assume_measured(std::size_t config) { condition(config, means_[config]); }

 private:
  double similarity(std::size_t one, std::size_t other) const;
  void condition(std::size_t config, double speed);

  std::vector<std::vector<float>> points_;
  std::vector<float> weights_;  // of a point's coordinates; they sum to 1
  double prior_variance_ = 0;
  std::vector<double> means_;
  std::vector<double> variances_;
  std::vector<std::vector<double>> factors_;  // for each config, its row of the Cholesky factor so far
};

}  // namespace vktune
