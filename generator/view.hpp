#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "generator/problem.hpp"
#include "vktune/tensor.hpp"

namespace vktune {

using Sizes = std::vector<std::int64_t>;

constexpr std::size_t kMaxRank = 64;

/// Throws InputError for a negative size, or too many elements or dimensions.
std::int64_t count_elements(const Sizes& shape);

/// Row-major.
Sizes dense_strides(const Sizes& shape);

/// A negative axis counts from the end. Throws InputError.
std::size_t axis_index(std::int64_t axis, std::size_t rank);

/// Such as "[8, 768]".
std::string describe(const Sizes& sizes);

/// Where its first element is.
inline std::uint64_t first_address(const Tensor& tensor) {
  return tensor.data.address() + (static_cast<std::uint64_t>(tensor.offset) * size_of(tensor.dtype));
}

/// How a tensor lies in memory, with its strides spelt out.
struct View {
  DType dtype = DType::f32;
  Sizes shape{};
  Sizes strides{};
  std::uint64_t address = 0;  // of the first element; only its alignment matters to a plan

  /// Row-major and aligned.
  static View dense(DType dtype, const Sizes& shape);

  /// Checks all but the tensor's span. Throws InputError.
  static View of(const Tensor& tensor);

  std::int64_t elements() const { return count_elements(shape); }
  bool is_row_major() const;

  /// Whether it is row-major in some order of its axes.
  bool is_dense() const;

  /// Whether the two have their elements at the same offsets.
  bool has_layout_of(const View& other) const;

  /// Throws InputError if two of its elements may be at one address, so that it cannot be written.
  void require_distinct_elements() const;

  Operand operand(std::string name, bool is_output) const;
};

}  // namespace vktune
