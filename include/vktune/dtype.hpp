#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace vktune {

/// An element type. f16 and bf16 are storage formats: kernels accumulate them in f32.
enum class DType : std::uint8_t { f32, f16, bf16 };

constexpr std::size_t size_of(DType dtype) {
  return dtype == DType::f32 ? 4 : 2;
}

std::string_view to_string(DType dtype);

/// Takes "f32", "fp32", "float32" and their like, in any letter case. Throws `InputError`.
DType parse_dtype(std::string_view name);

/// The bits of `value` as an element, rounded to nearest even. 16-bit types use the low half.
std::uint32_t encode(DType dtype, float value);

/// The value of an element's bits.
float decode(DType dtype, std::uint32_t bits);

}  // namespace vktune
