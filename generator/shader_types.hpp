#pragma once

#include <string_view>

#include "generator/problem.hpp"
#include "support/text.hpp"

namespace vktune {

// The variables and macros that common/element.glsl works with.

/// The suffix of a dtype's from_ and put_ macros.
std::string_view element_name(DType dtype);

/// Sets REAL, the dtype that the kernel computes in, and USES_BYTES. Call it once the operands are there.
void declare_types(Call& call, DType real);

/// For an operand `x`, sets HAS_X and SIZE_X, and defines FROM_X and PUT_X.
void declare_operand(Call& call, const Operand& operand);

/// Adds an operand that the macros of common/untuned.glsl can read and write. It may continue an array.
void add_tensor(Call& call, const Operand& operand);

/// Gives a call the names of an enum's values, which are in its order, as upper-case constants.
template <typename Names = std::initializer_list<std::string_view>>
void declare_names(Call& call, const Names& names) {
  std::int64_t value = 0;
  for (const std::string_view name : names) call.variables.emplace_back(uppercase(name), value++);
}

/// Those names, and a variable that holds one of them: `PASS == BACKWARD_WEIGHT`.
template <typename Enum, typename Names = std::initializer_list<std::string_view>>
void declare_choice(Call& call, std::string variable, Enum value, const Names& names) {
  call.variables.emplace_back(std::move(variable), static_cast<std::int64_t>(value));
  declare_names(call, names);
}

}  // namespace vktune
