#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "generator/expression.hpp"

namespace vktune {

/// The whole numbers from `low` to `high`.
struct Range {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();

  bool is_zero() const { return low == 0 && high == 0; }
  bool has_zero() const { return low <= 0 && high >= 0; }
};

using RangeOfName = std::function<Range(Symbol)>;

/// A range that has every value of an expression, from the ranges of its names. It may be wider than need be.
Range bounds_of(const Expression& expression, const RangeOfName& names);

}  // namespace vktune
