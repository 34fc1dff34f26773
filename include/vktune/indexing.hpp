#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "vktune/tensor.hpp"

namespace vktune {

/// How an element of the values finds its position on one axis of a table: it has the same position as on this axis of
/// the values, or it reads one from an i32 or i64 tensor that is broadcast to the values.
using Coordinate = std::variant<std::int64_t, Tensor>;

/// Pairs each element of `values` with one of `table`, of the same dtype. A position that is out of range touches no
/// memory, and a download of the results, or a wait for them, throws `IndexError`.
struct Lookup {
  Tensor table{};
  std::vector<Coordinate> coordinates{};  ///< one for each axis of the table
  Tensor values{};
  bool wraps = false;            ///< whether a negative position counts from the end
  std::string label = "lookup";  ///< opens the message of that error
  bool skips = false;            ///< whether such a position is no error
};

/// How values join an element of a table. A NaN wins.
enum class Combine : std::uint8_t { add, multiply, minimum, maximum };

/// Stable. NaN is the largest value.
struct Sort {
  Tensor input{};
  std::int64_t axis = -1;
  bool descending = false;
  Tensor output{};
  Tensor indices{};  ///< i64 or i32: where on the axis each result came from
};

}  // namespace vktune
