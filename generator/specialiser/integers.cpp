#include "generator/specialiser/integers.hpp"

#include <GLSL.std.450.h>

#include <algorithm>
#include <bit>

namespace vktune::specialiser {
namespace {

using Bits = std::optional<std::uint64_t>;

Bits compute_unary(SpvOp opcode, Integer a) {
  switch (opcode) {
    case SpvOpSNegate:
      return 0 - a.bits;
    case SpvOpNot:
    case SpvOpLogicalNot:
      return ~a.bits;
    case SpvOpBitcast:
    case SpvOpUConvert:
      return a.bits;
    case SpvOpSConvert:
      return a.as_signed();
    case SpvOpBitCount:
      return std::popcount(a.bits);
    default:
      return std::nullopt;
  }
}

Bits compute_binary(SpvOp opcode, Integer first, Integer second) {
  const std::uint64_t a = first.bits;
  const std::uint64_t b = second.bits;
  const std::int64_t x = first.as_signed();
  const std::int64_t y = second.as_signed();
  const bool can_shift = b < first.width;
  switch (opcode) {
    case SpvOpIAdd:
      return a + b;
    case SpvOpISub:
      return a - b;
    case SpvOpIMul:
      return a * b;
    case SpvOpUDiv:
      return b != 0 ? Bits(a / b) : std::nullopt;
    case SpvOpUMod:
      return b != 0 ? Bits(a % b) : std::nullopt;
    case SpvOpSDiv:
      return y != 0 && y != -1 ? Bits(x / y) : std::nullopt;
    case SpvOpSMod:
      return x >= 0 && y > 0 ? Bits(x % y) : std::nullopt;
    case SpvOpShiftLeftLogical:
      return can_shift ? Bits(a << b) : std::nullopt;
    case SpvOpShiftRightLogical:
      return can_shift ? Bits(a >> b) : std::nullopt;
    case SpvOpShiftRightArithmetic:
      return can_shift ? Bits(x >> b) : std::nullopt;
    case SpvOpLogicalAnd:
    case SpvOpBitwiseAnd:
      return a & b;
    case SpvOpLogicalOr:
    case SpvOpBitwiseOr:
      return a | b;
    case SpvOpBitwiseXor:
      return a ^ b;
    case SpvOpLogicalEqual:
    case SpvOpIEqual:
      return a == b;
    case SpvOpLogicalNotEqual:
    case SpvOpINotEqual:
      return a != b;
    case SpvOpULessThan:
      return a < b;
    case SpvOpULessThanEqual:
      return a <= b;
    case SpvOpUGreaterThan:
      return a > b;
    case SpvOpUGreaterThanEqual:
      return a >= b;
    case SpvOpSLessThan:
      return x < y;
    case SpvOpSLessThanEqual:
      return x <= y;
    case SpvOpSGreaterThan:
      return x > y;
    case SpvOpSGreaterThanEqual:
      return x >= y;
    default:
      return std::nullopt;
  }
}

template <typename Number>
Bits clamped(Number value, Number least, Number most) {
  return least <= most ? Bits(std::clamp(value, least, most)) : std::nullopt;
}

}  // namespace

Bits compute(SpvOp opcode, std::span<const Integer> arguments) {
  if (arguments.size() == 1) return compute_unary(opcode, arguments[0]);
  return arguments.size() == 2 ? compute_binary(opcode, arguments[0], arguments[1]) : std::nullopt;
}

Bits compute_standard(std::uint32_t function, std::span<const Integer> arguments) {
  const auto bits = [&](std::size_t index) { return arguments[index].bits; };
  const auto number = [&](std::size_t index) { return arguments[index].as_signed(); };
  switch (function) {
    case GLSLstd450UMin:
      return std::min(bits(0), bits(1));
    case GLSLstd450UMax:
      return std::max(bits(0), bits(1));
    case GLSLstd450SMin:
      return std::min(number(0), number(1));
    case GLSLstd450SMax:
      return std::max(number(0), number(1));
    case GLSLstd450UClamp:
      return clamped(bits(0), bits(1), bits(2));
    case GLSLstd450SClamp:
      return clamped(number(0), number(1), number(2));
    case GLSLstd450SAbs:
      return number(0) < 0 ? 0 - bits(0) : bits(0);
    case GLSLstd450FindILsb:
      return bits(0) == 0 ? -1 : std::countr_zero(bits(0));
    case GLSLstd450FindUMsb:
      return 63 - std::countl_zero(bits(0));
    case GLSLstd450FindSMsb:
      return 63 - std::countl_zero(number(0) < 0 ? ~static_cast<std::uint64_t>(number(0)) : bits(0));
    default:
      return std::nullopt;
  }
}

}  // namespace vktune::specialiser
