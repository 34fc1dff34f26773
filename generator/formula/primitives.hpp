#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vktune/dtype.hpp"

namespace vktune {

template <typename Number>
struct Operands {
  Number a{};
  Number b{};
  Number c{};
  DType compute{};
};

/// A step that formulas are made of. The caller rounds or wraps what the host functions return.
struct Primitive {
  std::string_view name;
  std::size_t arity = 1;
  double cost = 1;                                            ///< instructions, roughly
  double (*real)(Operands<double>) = nullptr;                 ///< null if it is for integers only
  std::int64_t (*integer)(Operands<std::int64_t>) = nullptr;  ///< null if it makes a formula floating
  bool is_predicate = false;
  std::string_view glsl{};  ///< with {} for each operand; empty means a call of math_NAME
  bool is_special = false;  ///< in math/special/, which only the shaders that need it compile

  /// Whether it is a function of the maths library, whose accuracy rests on how a driver treats its steps.
  bool is_approximate() const { return real != nullptr && cost > 2 && (glsl.empty() || is_special); }
};

std::span<const Primitive> primitives();

/// Those of them that are in templates/math/special/.
std::vector<Primitive> special_primitives();

/// Null if there is none.
const Primitive* find_primitive(std::string_view name);

/// The definition of a primitive or of a defined operator.
std::optional<std::string> find_definition(std::string_view name);

}  // namespace vktune
