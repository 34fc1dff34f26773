#include "support/number.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace vktune {
namespace {

std::int64_t to_integer(Scalar value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  const double real = std::get<double>(value);
  return std::abs(real) < 0x1p63 ? static_cast<std::int64_t>(real) : std::numeric_limits<std::int64_t>::min();
}

}  // namespace

double to_double(Scalar value) {
  return std::visit([](auto number) { return static_cast<double>(number); }, value);
}

std::uint64_t to_bits(DType dtype, Scalar value) {
  if (dtype == DType::boolean) return to_double(value) != 0 ? 1 : 0;
  if (dtype == DType::f64) return std::bit_cast<std::uint64_t>(to_double(value));
  if (is_floating(dtype))
    return encode(dtype, std::visit([](auto number) { return static_cast<float>(number); }, value));
  return static_cast<std::uint64_t>(to_integer(value)) & (~std::uint64_t{0} >> (64 - row_of(dtype).bits));
}

Scalar from_bits(DType dtype, std::uint64_t bits) {
  if (dtype == DType::f64) return std::bit_cast<double>(bits);
  if (is_floating(dtype)) return static_cast<double>(decode(dtype, static_cast<std::uint32_t>(bits)));
  const std::size_t spare = 64 - row_of(dtype).bits;
  if (row_of(dtype).kind != NumberKind::signed_integer) return static_cast<std::int64_t>(bits << spare >> spare);
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

Scalar element_of(std::span<const std::byte> bytes, DType dtype, std::size_t index) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * size_of(dtype)], size_of(dtype));
  return from_bits(dtype, bits);
}

std::vector<std::byte> to_bytes(DType dtype, std::span<const double> values) {
  const std::size_t size = size_of(dtype);
  std::vector<std::byte> bytes(values.size() * size);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t bits = to_bits(dtype, values[i]);
    std::memcpy(&bytes[i * size], &bits, size);
  }
  return bytes;
}

}  // namespace vktune
