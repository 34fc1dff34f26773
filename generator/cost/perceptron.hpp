#pragma once

// The small neural network that predicts times and routes problems, and its optimiser.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace vktune {

/// What a perceptron has seen of one input.
struct InputScale {
  std::string name;
  float least = 0;  // later values are held to this range
  float most = 0;
  float mean = 0;
  float spread = 1;
};

/// Of the values of an input.
class Moments {
 public:
  void add(double value);

  /// Its mean and its spread. There must have been a value.
  void set_scale(InputScale& input) const;

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

/// Finds the range and the scale of each input, from rows with a value for each.
void measure_inputs(std::span<InputScale> inputs, std::span<const std::span<const float>> rows);

void standardize(std::span<const InputScale> inputs, std::span<float> values);

/// The shape of a network with two hidden layers. Its weights are kept apart, and end with the outputs' biases.
struct Perceptron {
  static constexpr std::size_t kWidth = 24;
  using Layer = std::array<float, kWidth>;

  /// What a run leaves behind, for learning from it.
  struct Trace {
    std::array<Layer, 2> sums{};
    std::array<Layer, 2> layers{};
  };

  std::size_t inputs = 0;
  std::size_t outputs = 0;

  std::size_t weight_count() const;

  /// With which every output is 0.
  std::vector<float> first_weights(std::uint64_t seed) const;

  /// The weights of one that has only these of the inputs, and acts as if `steady` were 1 and the others 0.
  std::vector<float> narrowed(std::span<const float> weights, std::span<const std::size_t> kept,
                              std::size_t steady) const;

  void run(std::span<const float> weights, std::span<const float> values, Trace& trace, std::span<float> results) const;

  /// Adds the outputs' derivatives by the weights, each times its slope.
  void add_gradient(std::span<const float> weights, std::span<const float> values, const Trace& trace,
                    std::span<const float> slopes, std::span<float> gradient) const;
};

/// Adam, with weight decay.
class Optimizer {
 public:
  Optimizer(const Perceptron& shape, float decay);

  std::span<float> gradient() {
    has_gradient_ = true;
    return gradient_;
  }

  /// `progress` goes from 0 to 1: the rate rises quickly to its peak, and then falls. With no gradient, it does
  /// nothing.
  void step(std::span<float> weights, float peak_rate, float progress);

 private:
  std::size_t biases_;
  float decay_;
  std::vector<float> gradient_;
  std::vector<float> mean_;
  std::vector<float> square_;
  float steps_ = 0;
  bool has_gradient_ = false;
};

}  // namespace vktune
