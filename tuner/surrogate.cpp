#include "tuner/surrogate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace vktune {
namespace {

// Speeds are shares of the best so far.
constexpr double kNoise = 0.02;
constexpr double kLeastSpread = 0.15;
constexpr double kImaginedSpeed = 0.6;
constexpr double kAdditiveShare = 0.4;
constexpr double kDecay = 2;
constexpr float kDerivedWeight = 0.5;

/// A trait's logarithms, with a mean of 0 and a variance of 1. Empty if it is the same for all.
std::vector<float> standardized(const std::vector<Surrogate::Traits>& configs, std::size_t trait) {
  std::vector<float> column;
  for (const Surrogate::Traits& traits : configs) column.push_back(std::asinh(static_cast<float>(traits[trait])));
  if (std::ranges::min(column) == std::ranges::max(column)) return {};
  const auto count = static_cast<float>(column.size());
  const float mean = std::reduce(column.begin(), column.end()) / count;
  for (float& each : column) each -= mean;
  const float spread = std::sqrt(std::inner_product(column.begin(), column.end(), column.begin(), 0.0F) / count);
  for (float& each : column) each /= spread;
  return column;
}

bool say_the_same(const std::vector<float>& one, const std::vector<float>& other) {
  constexpr float kCorrelation = 0.97F;
  return std::abs(std::inner_product(one.begin(), one.end(), other.begin(), 0.0F)) >
         kCorrelation * static_cast<float>(one.size());
}

}  // namespace

Surrogate::Surrogate(const std::vector<Traits>& configs, std::span<const double> speeds, std::size_t parameters)
    : points_(configs.size()), factors_(configs.size()) {
  std::vector<std::vector<float>> columns;
  for (std::size_t trait = 0; trait < configs.front().size(); ++trait) {
    std::vector<float> column = standardized(configs, trait);
    if (column.empty() || std::ranges::any_of(columns, [&](const auto& each) { return say_the_same(each, column); }))
      continue;
    for (std::size_t i = 0; i < configs.size(); ++i) points_[i].push_back(column[i]);
    weights_.push_back(trait < parameters ? 1 : kDerivedWeight);
    columns.push_back(std::move(column));
  }
  const float total = std::reduce(weights_.begin(), weights_.end());
  for (float& weight : weights_) weight /= total;

  // One imagined result, so that a template with none is given the benefit of the doubt.
  const auto count = static_cast<double>(speeds.size() + 1);
  const double mean = std::accumulate(speeds.begin(), speeds.end(), kImaginedSpeed) / count;
  double squares = 0;
  for (const double speed : speeds) squares += (speed - mean) * (speed - mean);
  prior_variance_ = std::max(squares / count, kLeastSpread * kLeastSpread);
  means_.assign(configs.size(), mean);
  variances_.assign(configs.size(), prior_variance_);
  for (std::size_t i = 0; i < speeds.size(); ++i) condition(i, speeds[i]);
}

/// One term is for what a trait does alone, which a few results can teach. The other is for what they do together.
double Surrogate::similarity(std::size_t one, std::size_t other) const {
  float distance = 0;
  float unlike = 0;
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    const float gap = std::abs(points_[one][i] - points_[other][i]);
    distance += weights_[i] * gap;
    unlike += weights_[i] * gap / (1 + gap);
  }
  return (kAdditiveShare * (1 - unlike)) + ((1 - kAdditiveShare) * std::exp(-kDecay * distance));
}

void Surrogate::condition(std::size_t config, double speed) {
  const double spread = std::sqrt(variances_[config] + (kNoise * kNoise));
  const double surprise = (speed - means_[config]) / spread;
  const std::vector<double> own = factors_[config];
  for (std::size_t i = 0; i < points_.size(); ++i) {
    const double explained = std::transform_reduce(own.begin(), own.end(), factors_[i].begin(), 0.0);
    const double factor = ((prior_variance_ * similarity(config, i)) - explained) / spread;
    factors_[i].push_back(factor);
    means_[i] += factor * surprise;
    variances_[i] = std::max(variances_[i] - (factor * factor), 0.0);
  }
}

double Surrogate::promise(std::size_t config) const {
  const double spread = std::sqrt(variances_[config]) + 1e-9;
  const double lead = (means_[config] - 1) / spread;
  const double density = std::exp(-lead * lead / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return spread * (density + (lead * std::erfc(-lead / std::numbers::sqrt2) / 2));
}

}  // namespace vktune
