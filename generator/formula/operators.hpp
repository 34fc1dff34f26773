#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace vktune {

struct Operator {
  std::string_view name;
  std::string_view definition;
};

/// The operators that are defined by a formula. The primitives are operators too.
std::span<const Operator> defined_operators();

/// The definition of a primitive or of a defined operator.
std::optional<std::string> find_definition(std::string_view name);

}  // namespace vktune
