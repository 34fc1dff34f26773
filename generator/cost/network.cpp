#include "generator/cost/network.hpp"

#include <algorithm>
#include <cmath>

namespace vktune {

void Network::add_member(std::vector<float> weights, const Terms& prices) {
  const std::span<float> biases = std::span(members.emplace_back(std::move(weights))).last(kTermCount);
  std::ranges::transform(biases, prices, biases.begin(), std::plus());
}

float Network::predict(std::size_t member, const Outline& outline, Trace& trace) const {
  Terms& terms = trace.shares;
  shape().run(members[member], outline.inputs, trace, terms);
  for (std::size_t i = 0; i < kTermCount; ++i) terms[i] += outline.amounts[i];
  const float largest = std::ranges::max(terms);
  float total = 0;
  for (float& term : terms) total += term = std::exp(term - largest);
  for (float& term : terms) term /= total;
  return largest + std::log(total);
}

void Network::add_gradient(std::size_t member, const Outline& outline, const Trace& trace, float slope,
                           std::span<float> gradient) const {
  Terms slopes = trace.shares;
  for (float& each : slopes) each *= slope;
  shape().add_gradient(members[member], outline.inputs, trace, slopes, gradient);
}

}  // namespace vktune
