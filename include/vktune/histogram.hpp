#pragma once

#include <optional>

#include "vktune/device.hpp"

namespace vktune {

/// Counts the elements in each bin, and leaves out those in none. `Device::run` queues it. See docs/compaction.md.
struct Histogram {
  Tensor input{};
  /// The bins divide this range evenly, and the last includes `high`. With no range, an integer is its own bin.
  std::optional<double> low{};
  std::optional<double> high{};
  Tensor output{};  ///< a vector of any dtype, with an element for each bin
};

extern template struct detail::Entry<Histogram>;

}  // namespace vktune
