#pragma once

#include <cstdint>
#include <optional>

#include "vktune/device.hpp"

namespace vktune {

/// The loss of connectionist temporal classification, in f32 or f64. `Device::run` queues it.
///
/// Lengths are clamped to what the tensors hold. A label that is no class raises `IndexError`, as a lookup's does.
struct CtcLoss {
  Tensor log_probs{};      ///< [steps, batch, classes]
  Tensor targets{};        ///< i32 or i64: [batch, any], or with `target_starts` all labels in one vector
  Tensor input_lengths{};  ///< i32 [batch], as are the next two
  Tensor target_lengths{};
  std::optional<Tensor> target_starts{};
  std::int64_t blank = 0;

  Tensor losses{};     ///< [batch]
  Tensor log_alpha{};  ///< [batch, steps, 2 * the longest target + 1], for the backward pass
};

/// As in PyTorch, it is the gradient of the scores from which a softmax made `log_probs`.
struct CtcLossBackward {
  CtcLoss forward{};  ///< as it ran; nothing in it is written
  Tensor grad_losses{};
  bool zero_infinity = false;  ///< an infinite loss has a gradient of 0, and not of NaN
  Tensor grad_log_probs{};
};

extern template struct detail::Entry<CtcLoss>;
extern template struct detail::Entry<CtcLossBackward>;

}  // namespace vktune
