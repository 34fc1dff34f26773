#pragma once

#include "ops/window/geometry.hpp"

namespace vktune {

struct HostTap {
  std::int64_t position = 0;
  std::int64_t within = 0;  // its number in an unfolded window
  double weight = 1;
};

/// The taps of a result along one axis, in float64. Positions are rounded as `real` rounds them, because that decides
/// which pixels are taken. `sample` places a fractional window. A backward pass asks every output for its taps.
std::vector<HostTap> host_taps(const Windows& windows, const WindowAxis& axis, std::int64_t position, DType real,
                               double sample);

}  // namespace vktune
