#pragma once

#include "ops/registry.hpp"

namespace vktune {

inline constexpr std::int64_t kMostCategories = std::int64_t{1} << 24;

/// The views are row-major. In a race, the target has a score for each category in place of draws.
Call categorical_call(const View& weights, const View& target, bool races);

Family categorical_family();

}  // namespace vktune
