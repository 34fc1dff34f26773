#pragma once

#include <cstdint>
#include <optional>

#include "vktune/device.hpp"

namespace vktune {

/// What a search gives for a value.
enum class SearchKind : std::uint8_t {
  left,     ///< how many elements are smaller
  right,    ///< how many are not larger
  present,  ///< whether one is equal
  absent,
};

/// Bisects ascending rows for many values. `Device::run` queues it. See docs/compaction.md.
struct SortedSearch {
  Tensor sorted{};  ///< a vector, or rows that have the output's shape on all axes but the last
  /// With the output's shape and the dtype of `sorted`. Unset means 0, 1, 2... in each row.
  std::optional<Tensor> values{};
  SearchKind kind = SearchKind::left;
  Tensor output{};  ///< i32 or i64, or for `present` and `absent` any dtype
};

extern template struct detail::Entry<SortedSearch>;

}  // namespace vktune
