#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <utility>
#include <vector>

namespace vktune {

/// The random choices that make up a problem.
class Dice {
 public:
  /// A size's step that stands for any multiple of 8, and often for a rounder number.
  static constexpr std::int64_t kAligned = 8;

  explicit Dice(std::uint64_t seed) : random_(seed) {}

  /// One of the values, by their weights.
  template <typename Value>
  Value pick(std::initializer_list<std::pair<Value, double>> weighted) {
    std::vector<double> weights;
    for (const auto& each : weighted) weights.push_back(each.second);
    outcomes_.push_back(std::discrete_distribution<std::size_t>(weights.begin(), weights.end())(random_));
    return std::data(weighted)[outcomes_.back()].first;
  }

  bool chance(double probability) { return pick<bool>({{true, probability}, {false, 1 - probability}}); }

  /// The largest power of two that is to divide a size, up to kAligned.
  std::int64_t step(double chance_of_aligned);

  /// Log-uniform.
  std::int64_t size(std::int64_t least, std::int64_t most);

  /// The same, but an odd multiple of the step, or any multiple of kAligned.
  std::int64_t size(std::int64_t least, std::int64_t most, std::int64_t step);

  /// What all picks so far gave.
  const std::vector<std::size_t>& outcomes() const { return outcomes_; }

 private:
  std::mt19937_64 random_;
  std::vector<std::size_t> outcomes_;
};

}  // namespace vktune
