#include "generator/cost/perceptron.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

namespace vktune {
namespace {

constexpr std::size_t kWidth = Perceptron::kWidth;
using Layer = Perceptron::Layer;

// The weights are rows of kWidth, and then the outputs' biases. A hidden layer has a row of biases, and a row for each
// input. Each output has one row.
constexpr std::size_t kFirstRow = 0;
std::size_t second_row(std::size_t inputs) {
  return 1 + inputs;
}
std::size_t output_row(std::size_t inputs) {
  return second_row(inputs) + 1 + kWidth;
}

template <typename Weight>
std::span<Weight, kWidth> row(std::span<Weight> weights, std::size_t index) {
  return weights.subspan(index * kWidth).template first<kWidth>();
}

void add_scaled(std::span<float, kWidth> sums, std::span<const float, kWidth> terms, float factor) {
  Layer result;  // or the compiler must allow for the two overlapping
  for (std::size_t i = 0; i < kWidth; ++i) result[i] = sums[i] + (factor * terms[i]);
  std::ranges::copy(result, sums.begin());
}

/// In lanes, as a compiler may not reorder a sum of floats.
float dot(std::span<const float, kWidth> one, const Layer& other) {
  constexpr std::size_t kLanes = 4;
  std::array<float, kLanes> sums{};
  for (std::size_t i = 0; i < kWidth; i += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) sums[lane] += one[i + lane] * other[i + lane];
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

Layer weigh(std::span<const float> weights, std::size_t first_row, std::span<const float> inputs) {
  Layer sums;
  std::ranges::copy(row(weights, first_row), sums.begin());
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input] == 0) continue;  // half of a pool's are
    const auto own = row(weights, first_row + 1 + input);
    for (std::size_t i = 0; i < kWidth; ++i) sums[i] += inputs[input] * own[i];
  }
  return sums;
}

void add_layer_gradient(std::span<float> gradient, std::size_t first_row, std::span<const float> inputs,
                        const Layer& slopes) {
  add_scaled(row(gradient, first_row), slopes, 1);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != 0) add_scaled(row(gradient, first_row + 1 + i), slopes, inputs[i]);
  }
}

/// A step from 0 to 1, with no call and no branch. The activation is x times this, which is smooth where ReLU bends.
float gate(float x) {
  return 0.5F + (0.5F * x / (1 + std::abs(x)));
}

Layer activate(Layer sums) {
  for (float& x : sums) x *= gate(x);
  return sums;
}

void multiply_by_derivative(Layer& slopes, const Layer& sums) {
  for (std::size_t i = 0; i < kWidth; ++i) {
    const float divisor = 1 + std::abs(sums[i]);
    slopes[i] *= gate(sums[i]) + (0.5F * sums[i] / (divisor * divisor));
  }
}

}  // namespace

void Moments::add(double value) {
  ++count_;
  sum_ += value;
  squares_ += value * value;
}

void Moments::set_scale(InputScale& input) const {
  constexpr double kLeastSpread = 0.3;  // or a flag that is seldom set would be huge when it is
  const double mean = sum_ / count_;
  input.mean = static_cast<float>(mean);
  input.spread =
      static_cast<float>(std::sqrt(std::max((squares_ / count_) - (mean * mean), kLeastSpread * kLeastSpread)));
}

void measure_inputs(std::span<InputScale> inputs, std::span<const std::span<const float>> rows) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    InputScale& input = inputs[i];
    input.least = input.most = rows.front()[i];
    Moments moments;
    for (const std::span<const float> values : rows) {
      input.least = std::min(input.least, values[i]);
      input.most = std::max(input.most, values[i]);
      moments.add(values[i]);
    }
    moments.set_scale(input);
  }
}

void standardize(std::span<const InputScale> inputs, std::span<float> values) {
  for (std::size_t i = 0; i < inputs.size(); ++i)
    values[i] = (std::min(std::max(values[i], inputs[i].least), inputs[i].most) - inputs[i].mean) / inputs[i].spread;
}

std::size_t Perceptron::weight_count() const {
  return ((output_row(inputs) + outputs) * kWidth) + outputs;
}

std::vector<float> Perceptron::first_weights(std::uint64_t seed) const {
  std::mt19937_64 random(seed);
  std::vector<float> weights(weight_count());
  const auto scatter = [&](std::size_t first_row, std::size_t rows) {
    const float reach = std::sqrt(3 / static_cast<float>(std::max<std::size_t>(rows, 1)));
    for (float& weight : std::span(weights).subspan((first_row + 1) * kWidth, rows * kWidth))
      weight = std::uniform_real_distribution(-reach, reach)(random);
  };
  scatter(kFirstRow, inputs);
  scatter(second_row(inputs), kWidth);
  return weights;
}

std::vector<float> Perceptron::narrowed(std::span<const float> weights, std::span<const std::size_t> kept,
                                        std::size_t steady) const {
  std::vector<float> own;
  const auto append = [&](auto some) { own.insert(own.end(), some.begin(), some.end()); };
  append(row(weights, kFirstRow));
  add_scaled(row(std::span(own), kFirstRow), row(weights, kFirstRow + 1 + steady), 1);
  for (const std::size_t input : kept) append(row(weights, kFirstRow + 1 + input));
  append(weights.subspan(second_row(inputs) * kWidth));
  return own;
}

void Perceptron::run(std::span<const float> weights, std::span<const float> values, Trace& trace,
                     std::span<float> results) const {
  trace.sums[0] = weigh(weights, kFirstRow, values);
  trace.layers[0] = activate(trace.sums[0]);
  trace.sums[1] = weigh(weights, second_row(inputs), trace.layers[0]);
  const Layer last = trace.layers[1] = activate(trace.sums[1]);
  const std::span<const float> biases = weights.last(outputs);
  for (std::size_t i = 0; i < outputs; ++i) results[i] = biases[i] + dot(row(weights, output_row(inputs) + i), last);
}

void Perceptron::add_gradient(std::span<const float> weights, std::span<const float> values, const Trace& trace,
                              std::span<const float> slopes, std::span<float> gradient) const {
  Layer second{};
  for (std::size_t i = 0; i < outputs; ++i) {
    if (slopes[i] == 0) continue;
    gradient.last(outputs)[i] += slopes[i];
    add_scaled(row(gradient, output_row(inputs) + i), trace.layers[1], slopes[i]);
    add_scaled(second, row(weights, output_row(inputs) + i), slopes[i]);
  }
  multiply_by_derivative(second, trace.sums[1]);
  add_layer_gradient(gradient, second_row(inputs), trace.layers[0], second);
  Layer first;
  for (std::size_t i = 0; i < kWidth; ++i) first[i] = dot(row(weights, second_row(inputs) + 1 + i), second);
  multiply_by_derivative(first, trace.sums[0]);
  add_layer_gradient(gradient, kFirstRow, values, first);
}

Optimizer::Optimizer(const Perceptron& shape, float decay)
    : biases_(shape.outputs),
      decay_(decay),
      gradient_(shape.weight_count()),
      mean_(gradient_.size()),
      square_(gradient_.size()) {}

void Optimizer::step(std::span<float> weights, float peak_rate, float progress) {
  constexpr float kMeanMemory = 0.9F;
  constexpr float kSquareMemory = 0.99F;
  if (!std::exchange(has_gradient_, false)) return;
  ++steps_;
  const float rate = peak_rate * std::clamp(1 - progress, 0.0F, 20 * progress);
  const float size = rate * std::sqrt(1 - std::pow(kSquareMemory, steps_)) / (1 - std::pow(kMeanMemory, steps_));
  for (float& weight : weights.first(weights.size() - biases_)) weight *= 1 - (rate * decay_);
  for (std::size_t i = 0; i < gradient_.size(); ++i) {
    constexpr float kTiny = 1e-12F;  // it also keeps the averages of an idle weight from becoming subnormal, and slow
    const float slope = std::exchange(gradient_[i], 0) + kTiny;
    mean_[i] += (1 - kMeanMemory) * (slope - mean_[i]);
    square_[i] += (1 - kSquareMemory) * ((slope * slope) - square_[i]);
    weights[i] -= size * mean_[i] / (std::sqrt(square_[i]) + 1e-4F);
  }
}

}  // namespace vktune
