#include "vktune/dtype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

std::uint32_t encode_half(float value) {
  const std::uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::abs(value);
  if (std::isnan(value)) return sign | 0x7e00U;
  if (magnitude >= 65520) return sign | 0x7c00U;
  // The significand, with its leading one, carries into the exponent when it rounds up.
  const int exponent = magnitude < 0x1p-14F ? -14 : std::ilogb(magnitude);
  const auto significand = static_cast<std::uint32_t>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return sign | ((static_cast<std::uint32_t>(exponent + 14) << 10U) + significand);
}

float decode_half(std::uint32_t bits) {
  const int exponent = static_cast<int>((bits >> 10U) & 0x1fU);
  const auto fraction = static_cast<float>(bits & 0x3ffU);
  float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) {
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  }
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

// By DType: its name, then other spellings.
constexpr std::array<std::array<std::string_view, 3>, kDTypes> kNames = {{{"f32", "fp32", "float32"},
                                                                          {"f16", "fp16", "float16"},
                                                                          {"bf16", "bfloat16"},
                                                                          {"f64", "fp64", "float64"},
                                                                          {"i64", "int64"},
                                                                          {"i32", "int32"},
                                                                          {"i16", "int16"},
                                                                          {"i8", "int8"},
                                                                          {"u8", "uint8"},
                                                                          {"bool", "boolean"}}};

void require_narrow_float(DType dtype) {
  if (dtype > DType::bf16) fail<InputError>("encode and decode take f32, f16 and bf16, not {}", to_string(dtype));
}

}  // namespace

std::string_view to_string(DType dtype) {
  if (dtype > DType::boolean) fail<InputError>("{} is not a dtype", static_cast<int>(dtype));
  return kNames.at(static_cast<std::size_t>(dtype)).front();
}

DType parse_dtype(std::string_view name) {
  const std::string word = lowercase(trim(name));
  std::vector<std::string> known;
  for (const auto& spellings : kNames) {
    if (!word.empty() && std::ranges::count(spellings, word) > 0) return static_cast<DType>(known.size());
    known.emplace_back(spellings.front());
  }
  fail<InputError>("unknown dtype {}; the dtypes are {}", quote(name), join(known, ", "));
}

std::uint32_t encode(DType dtype, float value) {
  require_narrow_float(dtype);
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (dtype == DType::f32) return bits;
  if (dtype == DType::f16) return encode_half(value);
  return std::isnan(value) ? 0x7fc0 : (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
}

float decode(DType dtype, std::uint32_t bits) {
  require_narrow_float(dtype);
  if (dtype == DType::f16) return decode_half(bits);
  return std::bit_cast<float>(dtype == DType::f32 ? bits : bits << 16U);
}

}  // namespace vktune
