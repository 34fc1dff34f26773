#include "generator/cost/network.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace vktune {
namespace {

constexpr std::size_t kWidth = Network::kWidth;
using Layer = Network::Layer;

// The weights are rows of kWidth, and then the prices. A hidden layer has a row of biases, and a row for each input.
constexpr std::size_t kFirstRow = 0;
std::size_t second_row(std::size_t inputs) {
  return 1 + inputs;
}
std::size_t output_row(std::size_t inputs) {
  return second_row(inputs) + 1 + kWidth;
}

template <typename Weights>
auto row(Weights& weights, std::size_t index) {
  return std::span(weights).subspan(index * kWidth).template first<kWidth>();
}

void add_scaled(std::span<float, kWidth> sums, const Layer& terms, float factor) {
  for (std::size_t i = 0; i < kWidth; ++i) sums[i] += factor * terms[i];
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

Layer weigh(const std::vector<float>& weights, std::size_t first_row, std::span<const float> inputs) {
  Layer sums;
  std::ranges::copy(row(weights, first_row), sums.begin());
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const auto own = row(weights, first_row + 1 + input);
    for (std::size_t i = 0; i < kWidth; ++i) sums[i] += inputs[input] * own[i];
  }
  return sums;
}

void add_layer_gradient(std::span<float> gradient, std::size_t first_row, std::span<const float> inputs,
                        const Layer& slopes) {
  add_scaled(row(gradient, first_row), slopes, 1);
  for (std::size_t i = 0; i < inputs.size(); ++i) add_scaled(row(gradient, first_row + 1 + i), slopes, inputs[i]);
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

std::size_t Network::weight_count(std::size_t inputs) {
  return ((output_row(inputs) + kTermCount) * kWidth) + kTermCount;
}

void Network::add_member(const Terms& prices, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<float>& weights = members.emplace_back(weight_count(inputs.size()));
  const auto scatter = [&](std::size_t first_row, std::size_t rows) {
    const float reach = std::sqrt(3 / static_cast<float>(rows));
    for (float& weight : std::span(weights).subspan((first_row + 1) * kWidth, rows * kWidth))
      weight = std::uniform_real_distribution(-reach, reach)(random);
  };
  scatter(kFirstRow, inputs.size());
  scatter(second_row(inputs.size()), kWidth);
  std::ranges::copy(prices, weights.end() - kTermCount);
}

void Network::standardize(std::span<float> values) const {
  for (std::size_t i = 0; i < inputs.size(); ++i)
    values[i] = (std::min(std::max(values[i], inputs[i].least), inputs[i].most) - inputs[i].mean) / inputs[i].spread;
}

float Network::predict(std::size_t member, const Outline& outline, Trace& trace) const {
  const std::vector<float>& weights = members[member];
  trace.sums[0] = weigh(weights, kFirstRow, outline.inputs);
  trace.layers[0] = activate(trace.sums[0]);
  trace.sums[1] = weigh(weights, second_row(inputs.size()), trace.layers[0]);
  trace.layers[1] = activate(trace.sums[1]);

  Terms& terms = trace.shares;
  for (std::size_t i = 0; i < kTermCount; ++i) {
    terms[i] = outline.amounts[i] + weights[weights.size() - kTermCount + i] +
               dot(row(weights, output_row(inputs.size()) + i), trace.layers[1]);
  }
  const float largest = std::ranges::max(terms);
  float total = 0;
  for (float& term : terms) total += term = std::exp(term - largest);
  for (float& term : terms) term /= total;
  return largest + std::log(total);
}

void Network::add_gradient(std::size_t member, const Outline& outline, const Trace& trace, float slope,
                           std::span<float> gradient) const {
  const std::vector<float>& weights = members[member];
  Layer second{};
  for (std::size_t term = 0; term < kTermCount; ++term) {
    const float own = slope * trace.shares[term];
    const std::size_t index = output_row(inputs.size()) + term;
    gradient[weights.size() - kTermCount + term] += own;
    add_scaled(row(gradient, index), trace.layers[1], own);
    for (std::size_t i = 0; i < kWidth; ++i) second[i] += own * row(weights, index)[i];
  }
  multiply_by_derivative(second, trace.sums[1]);
  add_layer_gradient(gradient, second_row(inputs.size()), trace.layers[0], second);
  Layer first;
  for (std::size_t i = 0; i < kWidth; ++i) first[i] = dot(row(weights, second_row(inputs.size()) + 1 + i), second);
  multiply_by_derivative(first, trace.sums[0]);
  add_layer_gradient(gradient, kFirstRow, outline.inputs, first);
}

}  // namespace vktune
