#include "generator/formula/glsl.hpp"

#include <fmt/format.h>

#include <cmath>

#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

std::string glsl_words(std::uint64_t bits) {
  return fmt::format("uvec2({:#x}u, {:#x}u)", bits & 0xffffffffU, bits >> 32);
}

}  // namespace

/// Never a 64-bit integer literal: the compiler refuses one in a #define that precedes its extension.
std::string glsl_literal(DType type, Scalar value) {
  const std::uint64_t bits = to_bits(type, value);
  const double real = to_double(from_bits(type, bits));
  if (!is_floating(type)) {
    if (std::abs(real) < 0x1p31) return fmt::format("Real({})", std::get<std::int64_t>(value));
    return type == DType::i32 ? fmt::format("Real({:#x}u)", bits)
                              : fmt::format("Real(packUint2x32({}))", glsl_words(bits));
  }
  const bool is_normal = type == DType::f64 ? std::isnormal(real) : std::isnormal(static_cast<float>(real));
  if (is_normal || bits == 0) return fmt::format("({:#}{})", real, type == DType::f64 ? "lf" : "");
  return type == DType::f32 ? fmt::format("uintBitsToFloat({:#x}u)", bits)
                            : fmt::format("packDouble2x32({})", glsl_words(bits));
}

std::string glsl_call(const Primitive& primitive, std::vector<std::string> operands) {
  if (primitive.glsl.empty()) return fmt::format("math_{}({})", primitive.name, join(operands, ", "));
  operands.resize(3);
  return fmt::format(fmt::runtime(primitive.glsl), operands[0], operands[1], operands[2]);
}

}  // namespace vktune
