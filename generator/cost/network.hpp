#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "generator/cost/outline.hpp"

namespace vktune {

/// Predicts the times of one template's configs. It is a small neural network that gives the price of each term, so
/// beyond the sizes that it has seen, a time still grows with the amounts. It has several sets of weights, its members,
/// which are trained apart. Where they disagree, it has not seen enough.
struct Network {
  static constexpr std::size_t kWidth = 24;
  using Layer = std::array<float, kWidth>;

  struct Input {
    std::string name;
    float least = 0;  // an input is held to what the network has seen
    float most = 0;
    float mean = 0;
    float spread = 1;
  };

  /// What a prediction leaves behind, for learning from it.
  struct Trace {
    std::array<Layer, 2> sums{};
    std::array<Layer, 2> layers{};
    Terms shares{};  // of the time
  };

  std::string kernel;
  std::string template_hash;
  std::vector<Input> inputs;
  std::vector<std::vector<float>> members;

  static std::size_t weight_count(std::size_t inputs);

  /// One that gives these prices, as logarithms of nanoseconds, whatever the inputs. They are its last weights.
  void add_member(const Terms& prices, std::uint64_t seed);

  /// Makes an outline's inputs ready for `predict`.
  void standardize(std::span<float> values) const;

  /// The logarithm of the nanoseconds.
  float predict(std::size_t member, const Outline& outline, Trace& trace) const;

  /// Adds a prediction's derivatives by the weights, times `slope`.
  void add_gradient(std::size_t member, const Outline& outline, const Trace& trace, float slope,
                    std::span<float> gradient) const;
};

}  // namespace vktune
