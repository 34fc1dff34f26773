#pragma once

#include <string_view>

#include "generator/problem.hpp"

namespace vktune {

// The variables and macros that common/element.glsl works with.

/// The suffix of a dtype's from_ and put_ macros.
std::string_view element_name(DType dtype);

/// Sets REAL, the dtype that the kernel computes in, and the variables that common/tensors.part.json requires features
/// by. Call it once the operands are there.
void declare_types(Call& call, DType real);

/// For an operand `x`, sets HAS_X and SIZE_X, and defines FROM_X and PUT_X.
void declare_operand(Call& call, const Operand& operand);

}  // namespace vktune
