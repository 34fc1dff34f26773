#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "generator/formula/formula.hpp"
#include "generator/formula/primitives.hpp"

namespace vktune {

struct FormulaStep {
  enum class Kind : std::uint8_t { input, scalar, literal, primitive };

  Kind kind = Kind::literal;
  Scalar literal{};
  const Primitive* primitive = nullptr;
  std::vector<std::size_t> operands{};  ///< earlier steps
};

/// A definition with its operators inlined and its repeated terms merged. The inputs come first, then the scalars.
struct FormulaSteps {
  std::size_t inputs = 0;
  std::vector<ScalarParameter> scalars{};
  std::vector<FormulaStep> steps{};
  std::vector<std::size_t> outputs{};
  double cost = 0;
};

/// Throws InputError.
FormulaSteps parse_definition(std::string_view text);

}  // namespace vktune
