#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace vktune {

/// An element type. f16 and bf16 are storage formats: kernels compute on them in f32. A boolean is a byte, 0 or 1.
enum class DType : std::uint8_t { f32, f16, bf16, f64, i64, i32, i16, i8, u8, boolean };

namespace detail {

enum class NumberKind : std::uint8_t { floating, signed_integer, unsigned_integer, boolean };

struct DTypeRow {
  DType dtype;
  std::string_view names;  ///< its own, then other spellings
  std::size_t bits;
  NumberKind kind;
  DType arithmetic;          ///< what kernels compute on it in
  std::string_view glsl;     ///< the type that stores it
  std::string_view feature;  ///< what a device needs for it, as `vktune devices` names that
};

inline constexpr auto kDTypeTable = std::to_array<DTypeRow>({
    {DType::f32, "f32 fp32 float32", 32, NumberKind::floating, DType::f32, "float", ""},
    {DType::f16, "f16 fp16 float16", 16, NumberKind::floating, DType::f32, "float16_t", "storage16"},
    {DType::bf16, "bf16 bfloat16", 16, NumberKind::floating, DType::f32, "uint16_t", "storage16"},
    {DType::f64, "f64 fp64 float64", 64, NumberKind::floating, DType::f64, "double", "float64"},
    {DType::i64, "i64 int64", 64, NumberKind::signed_integer, DType::i64, "int64_t", "int64"},
    {DType::i32, "i32 int32", 32, NumberKind::signed_integer, DType::i32, "int", ""},
    {DType::i16, "i16 int16", 16, NumberKind::signed_integer, DType::i32, "int16_t", "storage16"},
    {DType::i8, "i8 int8", 8, NumberKind::signed_integer, DType::i32, "int8_t", "storage8"},
    {DType::u8, "u8 uint8", 8, NumberKind::unsigned_integer, DType::i32, "uint8_t", "storage8"},
    {DType::boolean, "bool boolean", 8, NumberKind::boolean, DType::i32, "uint8_t", "storage8"},
});

/// Throws `InputError`.
[[noreturn]] void refuse_dtype(DType dtype);

constexpr const DTypeRow& row_of(DType dtype) {
  for (const DTypeRow& row : kDTypeTable) {
    if (row.dtype == dtype) return row;
  }
  refuse_dtype(dtype);
}

/// f32, and the floats that are stored in less. The matrix kernels take these.
constexpr bool computes_in_f32(DType dtype) {
  return row_of(dtype).arithmetic == DType::f32;
}

}  // namespace detail

constexpr std::size_t size_of(DType dtype) {
  return detail::row_of(dtype).bits / 8;
}

constexpr bool is_floating(DType dtype) {
  return detail::row_of(dtype).kind == detail::NumberKind::floating;
}

std::string_view to_string(DType dtype);

/// Takes "f32", "fp32", "float32" and their like, in any letter case. Throws `InputError`.
DType parse_dtype(std::string_view name);

/// The bits of `value` as an f32, f16 or bf16, rounded to nearest even. 16-bit types use the low half.
std::uint32_t encode(DType dtype, float value);

/// The value of the bits of an f32, f16 or bf16.
float decode(DType dtype, std::uint32_t bits);

}  // namespace vktune
