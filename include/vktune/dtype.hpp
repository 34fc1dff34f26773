#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace vktune {

/// An element type. f16 and bf16 are storage formats: kernels compute on them in f32. A boolean is a byte, 0 or 1.
enum class DType : std::uint8_t { f32, f16, bf16, f64, i64, i32, i16, i8, u8, boolean };

constexpr std::size_t size_of(DType dtype) {
  if (dtype == DType::f64 || dtype == DType::i64) return 8;
  if (dtype == DType::f32 || dtype == DType::i32) return 4;
  return dtype >= DType::i8 ? 1 : 2;
}

constexpr bool is_floating(DType dtype) {
  return dtype <= DType::f64;
}

std::string_view to_string(DType dtype);

/// Takes "f32", "fp32", "float32" and their like, in any letter case. Throws `InputError`.
DType parse_dtype(std::string_view name);

/// The bits of `value` as an f32, f16 or bf16, rounded to nearest even. 16-bit types use the low half.
std::uint32_t encode(DType dtype, float value);

/// The value of the bits of an f32, f16 or bf16.
float decode(DType dtype, std::uint32_t bits);

}  // namespace vktune
