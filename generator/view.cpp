#include "generator/view.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

// It leaves room for sums of offsets, in bytes of the widest dtype.
constexpr std::int64_t kMostElements = std::int64_t{1} << 52;

/// The stride and size of each axis that is stepped along, by stride.
std::vector<std::pair<std::int64_t, std::int64_t>> steps_of(const View& view) {
  std::vector<std::pair<std::int64_t, std::int64_t>> steps;
  for (std::size_t i = 0; i < view.shape.size() && view.elements() > 0; ++i) {
    if (view.shape[i] > 1) steps.emplace_back(std::abs(view.strides[i]), view.shape[i]);
  }
  std::ranges::sort(steps);
  return steps;
}

}  // namespace

std::int64_t count_elements(const Sizes& shape) {
  if (shape.size() > kMaxRank)
    fail<InputError>("the shape has {} dimensions, above the limit of {}", shape.size(), kMaxRank);
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) fail<InputError>("the shape {} has a negative size", describe(shape));
    count = checked_product({count, std::max<std::int64_t>(size, 1)}).value_or(kMostElements);
    if (count >= kMostElements) fail<InputError>("the product of the shape {} overflows 52 bits", describe(shape));
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

Sizes dense_strides(const Sizes& shape) {
  Sizes strides(shape.size(), 1);
  for (std::size_t i = shape.size(); i > 1; --i)
    strides[i - 2] = strides[i - 1] * std::max<std::int64_t>(shape[i - 1], 1);
  return strides;
}

std::size_t axis_index(std::int64_t axis, std::size_t rank) {
  const auto limit = static_cast<std::int64_t>(rank);
  if (axis < -limit || axis >= limit)
    fail<InputError>("the axis {} is out of range for {} dimension{}", axis, rank, rank == 1 ? "" : "s");
  return static_cast<std::size_t>(axis < 0 ? axis + limit : axis);
}

std::string describe(const Sizes& sizes) {
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

View View::dense(DType dtype, const Sizes& shape) {
  count_elements(shape);
  return {.dtype = dtype, .shape = shape, .strides = dense_strides(shape)};
}

View View::of(const Tensor& tensor) {
  View view = dense(tensor.dtype, tensor.shape);
  const std::string_view dtype = to_string(tensor.dtype);
  view.address = first_address(tensor);
  if (view.address % size_of(tensor.dtype) != 0) {
    fail<InputError>("it does not start on a multiple of the {} bytes of {}", size_of(tensor.dtype), dtype);
  }
  if (tensor.strides.empty()) return view;
  if (tensor.strides.size() != tensor.shape.size()) {
    fail<InputError>("the strides {} do not match the shape {}", describe(tensor.strides), describe(tensor.shape));
  }
  for (std::size_t i = 0; i < view.shape.size(); ++i) {
    const auto reach = checked_product({view.shape[i], tensor.strides[i]}).value_or(kMostElements);
    // A step that is never taken is free to be anything.
    if (view.shape[i] <= 1) continue;
    if (reach >= kMostElements || reach <= -kMostElements)
      fail<InputError>("the strides {} overflow", describe(tensor.strides));
    view.strides[i] = tensor.strides[i];
  }
  return view;
}

bool View::is_row_major() const {
  return has_layout_of(dense(dtype, shape));
}

bool View::is_dense() const {
  std::int64_t expected = 1;
  for (const auto& [stride, size] : steps_of(*this)) {
    if (stride != std::exchange(expected, expected * size)) return false;
  }
  return operand({}, false).origin == 0;
}

bool View::has_layout_of(const View& other) const {
  if (shape != other.shape) return false;
  for (std::size_t i = 0; i < shape.size() && elements() > 0; ++i) {
    if (shape[i] > 1 && strides[i] != other.strides[i]) return false;
  }
  return true;
}

void View::require_distinct_elements() const {
  std::int64_t reach = 0;
  for (const auto& [stride, size] : steps_of(*this)) {
    if (stride <= reach) {
      fail<InputError>("with the shape {} and the strides {}, its elements overlap or interleave", describe(shape),
                       describe(strides));
    }
    reach += stride * (size - 1);
  }
}

Operand View::operand(std::string name, bool is_output) const {
  Operand result{.name = std::move(name), .dtype = dtype, .is_output = is_output};
  if (elements() == 0) return result;
  result.bytes = size_of(dtype);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::uint64_t reach = static_cast<std::uint64_t>(std::abs((shape[i] - 1) * strides[i])) * size_of(dtype);
    result.bytes += reach;
    result.origin += strides[i] < 0 ? reach : 0;
  }
  return result;
}

}  // namespace vktune
