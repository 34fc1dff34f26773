#include "vktune/dtype.hpp"

#define IMATH_HALF_NO_LOOKUP_TABLE  // so that the header is all that is needed
#include <Imath/half.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {

void detail::refuse_dtype(DType dtype) {
  fail<InputError>("{} is not a dtype", static_cast<int>(dtype));
}

void require_f32_or_half(std::string_view subject, DType dtype) {
  if (!computes_in_f32(dtype)) fail<InputError>("{} takes f32, f16 and bf16, not {}", subject, to_string(dtype));
}

std::string_view to_string(DType dtype) {
  const std::string_view names = row_of(dtype).names;
  return names.substr(0, names.find(' '));
}

DType parse_dtype(std::string_view name) {
  std::vector<std::string> known;
  for (const DTypeRow& row : kDTypeTable) {
    if (std::ranges::count(split(row.names, ' '), lowercase(trim(name))) > 0) return row.dtype;
    known.emplace_back(to_string(row.dtype));
  }
  fail<InputError>("unknown dtype {}; the dtypes are {}", quote(name), join(known, ", "));
}

std::uint32_t encode(DType dtype, float value) {
  require_f32_or_half("encode", dtype);
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (dtype == DType::f32) return bits;
  if (dtype == DType::f16) return imath_float_to_half(value);
  return std::isnan(value) ? 0x7fc0 : (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
}

float decode(DType dtype, std::uint32_t bits) {
  require_f32_or_half("decode", dtype);
  if (dtype == DType::f16) return imath_half_to_float(static_cast<std::uint16_t>(bits));
  return std::bit_cast<float>(dtype == DType::f32 ? bits : bits << 16U);
}

}  // namespace vktune
