#pragma once

#include <string_view>

#include "generator/problem.hpp"
#include "support/text.hpp"

namespace vktune {

// The variables and macros that common/element.glsl works with.

/// The suffix of a dtype's from_ and put_ macros.
std::string_view element_name(DType dtype);

/// Sets REAL, the dtype that the kernel computes in, and the variables that common/tensors.part.json requires features
/// by. Call it once the operands are there.
void declare_types(Call& call, DType real);

/// For an operand `x`, sets HAS_X and SIZE_X, and defines FROM_X and PUT_X.
void declare_operand(Call& call, const Operand& operand);

/// Gives a call a variable that holds one of some names, and the names as constants: `PASS == BACKWARD_WEIGHT`.
/// `names` are in the order of the enum.
template <typename Enum>
void declare_choice(Call& call, std::string variable, Enum value, std::span<const std::string_view> names) {
  call.variables.emplace_back(std::move(variable), static_cast<std::int64_t>(value));
  for (std::size_t i = 0; i < names.size(); ++i) call.variables.emplace_back(uppercase(names[i]), i);
}

}  // namespace vktune
