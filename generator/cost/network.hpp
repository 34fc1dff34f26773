#pragma once

#include <span>
#include <string>
#include <vector>

#include "generator/cost/outline.hpp"
#include "generator/cost/perceptron.hpp"

namespace vktune {

/// Predicts the times of one template's configs. Its perceptron gives the price of each term, so beyond the sizes that
/// it has seen, a time still grows with the amounts. It has several sets of weights, its members, which are trained
/// apart. Where they disagree, it has not seen enough.
struct Network {
  struct Trace : Perceptron::Trace {
    Terms shares{};  // of the time
  };

  std::string kernel;
  std::string template_hash;
  std::vector<InputScale> inputs;
  std::vector<std::vector<float>> members;

  Perceptron shape() const { return {.inputs = inputs.size(), .outputs = kTermCount}; }

  /// With these weights, but that its prices, which are logarithms of nanoseconds, are higher by these.
  void add_member(std::vector<float> weights, const Terms& prices);

  /// The logarithm of the nanoseconds. The outline's inputs must be standardized.
  float predict(std::size_t member, const Outline& outline, Trace& trace) const;

  /// Adds a prediction's derivatives by the weights, times `slope`.
  void add_gradient(std::size_t member, const Outline& outline, const Trace& trace, float slope,
                    std::span<float> gradient) const;
};

}  // namespace vktune
