#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "vktune/tensor.hpp"

namespace vktune {

using detail::computes_in_f32;
using detail::DTypeRow;
using detail::kDTypeTable;
using detail::NumberKind;
using detail::row_of;

/// Throws InputError, which says that the subject takes only those.
void require_f32_or_half(std::string_view subject, DType dtype);

double to_double(Scalar value);

/// The bits of a value as an element of any dtype. Floats round to nearest even; integers truncate, then wrap.
std::uint64_t to_bits(DType dtype, Scalar value);

/// A double for a floating dtype, else an integer.
Scalar from_bits(DType dtype, std::uint64_t bits);

/// An element of an array in host memory.
Scalar element_of(std::span<const std::byte> bytes, DType dtype, std::size_t index);

/// An array for the device.
std::vector<std::byte> to_bytes(DType dtype, std::span<const double> values);

/// The value after a trip through the dtype.
inline Scalar cast(DType dtype, Scalar value) {
  return from_bits(dtype, to_bits(dtype, value));
}

/// What kernels compute in: f32, f64, i32 or i64.
constexpr DType arithmetic_type(DType dtype) {
  return row_of(dtype).arithmetic;
}

}  // namespace vktune
