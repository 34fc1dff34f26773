#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vktune/device.hpp"

namespace vktune {

// `Device::run` queues these. See docs/losses.md.

enum class LossReduction : std::uint8_t { none, mean, sum };

/// The class of each sample, and how much it counts.
struct Labels {
  Tensor classes{};                 ///< integers, [batch, ...]. One that is out of range is an `IndexError`.
  std::optional<Tensor> weights{};  ///< one for each class
  std::int64_t ignored = -100;      ///< samples of this class do not count
};

/// The negative of each sample's input at its class, times that class's weight.
struct NegativeLogLikelihood {
  Tensor input{};  ///< [batch, classes, ...]
  Labels labels{};
  LossReduction reduction = LossReduction::mean;  ///< a mean divides by the total weight
  Tensor output{};                                ///< one element; with no reduction, one for each sample
  std::optional<Tensor> total_weight{};           ///< one element; with no reduction, it gets 0
};

struct NegativeLogLikelihoodBackward {
  Tensor grad_output{};
  Labels labels{};
  LossReduction reduction = LossReduction::mean;
  std::optional<Tensor> total_weight{};  ///< the forward pass's. Without it, a mean adds the weights again.
  Tensor grad_input{};
};

/// The sum of a formula over all elements, which are never stored.
struct FormulaSum {
  std::string formula{};         ///< as in `Pointwise`, with one result or two
  std::vector<Tensor> inputs{};  ///< of one shape
  std::vector<Scalar> scalars{};
  double scale = 1;                ///< multiplies the first sum
  Tensor output{};                 ///< one element
  std::optional<Tensor> second{};  ///< likewise, for the second result
};

extern template struct detail::Entry<NegativeLogLikelihood>;
extern template struct detail::Entry<NegativeLogLikelihoodBackward>;
extern template struct detail::Entry<FormulaSum>;

}  // namespace vktune
