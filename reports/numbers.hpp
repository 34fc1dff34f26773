#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "support/json.hpp"

namespace vktune {

/// To five digits, which is more than any is measured to. A figure that is unknown, as 0 or as a ratio to 0, is null.
inline Json figure(double value) {
  if (!std::isnormal(value) || value < 0) return nullptr;
  const double digits = 4 - std::floor(std::log10(value));
  const double scale = std::pow(10, std::abs(digits));
  return digits > 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

inline double number_or_zero(const Json& value) {
  return value.is_number() ? value.get<double>() : 0;
}

}  // namespace vktune
