#pragma once

#include <cstdint>
#include <optional>

#include "vktune/device.hpp"

namespace vktune {

/// A hinge is max(0, margin - own + other), for a sample's scores of one of its own classes and of a class that is not.
/// `Device::run` queues it. See docs/losses.md.
struct Hinges {
  Tensor scores{};  ///< [samples, classes]
  /// i64. Either one for each sample, or a list for each, in the shape of the scores, that ends at its first -1. A
  /// class that is listed twice counts twice. One that is out of range is an `IndexError`.
  Tensor classes{};
  std::optional<std::int64_t> longest{};  ///< lists are cut to this length, which spares launches if classes are many
  std::optional<Tensor> weights{};        ///< for each class, of the hinges in which it is the own one
  double margin = 1;
  bool is_squared = false;
  std::optional<Tensor> is_own{};  ///< for lists only, and required. Like the scores, it gets 1 for each listed class.
  bool is_gradient = false;
  /// f32, or f64 for f64. It gets each sample's sum of hinges, or with `is_gradient` its derivative by each score.
  Tensor output{};
};

extern template struct detail::Entry<Hinges>;

}  // namespace vktune
