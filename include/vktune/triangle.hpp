#pragma once

#include <cstdint>

#include "vktune/device.hpp"

namespace vktune {

/// Keeps a triangle of each matrix, and zeroes the rest. The last two axes are the rows and the columns.
struct Triangle {
  Tensor input{};
  bool is_lower = true;
  std::int64_t diagonal = 0;  ///< the last that is kept, as column less row
  Tensor output{};            ///< it may be the input
};

extern template struct detail::Entry<Triangle>;

}  // namespace vktune
