#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "vktune/buffer.hpp"
#include "vktune/dtype.hpp"

namespace vktune {

/// A number that a kernel takes as an argument, so that a new value compiles nothing.
using Scalar = std::variant<std::int64_t, double>;

/// A view of device memory as an array. Element (i, j, ...) is `offset + i * strides[0] + j * strides[1] + ...`
/// elements into `data`. It owns nothing.
struct Tensor {
  Span data{};
  DType dtype = DType::f32;
  std::vector<std::int64_t> shape{};    ///< empty for a single element
  std::vector<std::int64_t> strides{};  ///< empty means dense and row-major; they may be 0 or negative
  std::int64_t offset = 0;
};

}  // namespace vktune
