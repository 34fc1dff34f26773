#pragma once

#include <optional>
#include <vector>

#include "generator/formula/formula.hpp"
#include "generator/view.hpp"

namespace vktune {

/// With the formula, all that decides the plan of a kernel that is nothing but that formula.
struct FormulaLayout {
  std::vector<View> inputs{};
  std::vector<View> outputs{};
  std::vector<Scalar> scalars{};   // only their number and types matter
  std::optional<DType> compute{};  // unset means what the formula makes of the dtypes
};

/// The call of such a kernel, with the operands `inputs` and `outputs`. Throws InputError.
/// It is the one kernel that the generic layers need, for copies and fused formulas. A folder of ops/ defines it.
Call formula_call(const Formula& formula, const FormulaLayout& layout);

}  // namespace vktune
