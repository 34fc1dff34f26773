#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

namespace vktune {

constexpr std::uint64_t kKiB = 1024;
constexpr std::uint64_t kMiB = 1024 * kKiB;
constexpr std::uint64_t kGiB = 1024 * kMiB;

template <std::integral Integer>
constexpr Integer ceil_div(Integer value, Integer divisor) {
  return (value / divisor) + (value % divisor > 0 ? 1 : 0);
}

template <std::integral Integer>
constexpr Integer round_up(Integer value, Integer multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// For 32-bit division by a multiplication and a shift. 0 for a divisor that has none.
constexpr std::int64_t division_multiplier(std::int64_t divisor) {
  if (divisor < 1 || divisor > std::int64_t{1} << 31) return 0;
  const auto power = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(divisor)));
  return (((power - divisor) << 32) / divisor) + 1;
}

/// The product, or nothing if it overflows.
constexpr std::optional<std::int64_t> checked_product(std::initializer_list<std::int64_t> factors) {
  std::int64_t product = 1;
  for (const std::int64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product)) return std::nullopt;
  }
  return product;
}

/// Of one value or more.
inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace vktune
