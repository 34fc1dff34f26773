#pragma once

#include <cstddef>
#include <map>
#include <tuple>
#include <vector>

#include "generator/formula/primitives.hpp"
#include "vktune/tensor.hpp"

namespace vktune {

using StepId = std::size_t;

struct FormulaStep {
  enum class Kind : std::uint8_t { input, scalar, literal, primitive };

  Kind kind = Kind::literal;
  std::size_t number = 0;  // of an input or a scalar
  Scalar literal{};
  const Primitive* primitive = nullptr;
  std::vector<StepId> operands{};  // earlier steps
};

/// The one form that formulas have between their text and their GLSL. Equal steps are one.
class FormulaSteps {
 public:
  StepId add(FormulaStep step);
  StepId input(std::size_t number) { return add({.kind = FormulaStep::Kind::input, .number = number}); }
  StepId literal(Scalar value) { return add({.literal = value}); }
  StepId apply(const Primitive* primitive, std::vector<StepId> operands) {
    return add({.kind = FormulaStep::Kind::primitive, .primitive = primitive, .operands = std::move(operands)});
  }

  const FormulaStep& operator[](StepId id) const { return steps_[id]; }
  std::size_t size() const { return steps_.size(); }
  auto begin() const { return steps_.begin(); }
  auto end() const { return steps_.end(); }

  /// Roughly how many instructions they take.
  double cost() const { return cost_; }

 private:
  /// A literal goes by its type and its bits, so that 0 and -0 differ.
  using Key = std::tuple<FormulaStep::Kind, std::size_t, std::uint64_t, const Primitive*, std::vector<StepId>>;

  std::vector<FormulaStep> steps_;
  std::map<Key, StepId> ids_;
  double cost_ = 0;
};

}  // namespace vktune
