#pragma once

#include <span>
#include <string>
#include <vector>

#include "generator/formula/formula.hpp"

namespace vktune {

/// A parameter of a mod.
struct ModParameter {
  std::string glsl;
  DType dtype = DType::f32;
  std::optional<double> bound{};  ///< on an integer's magnitude, if that is less than its dtype's
};

struct ModCode {
  std::string statements;
  std::vector<std::string> results;  ///< as floats
  bool needs_int64 = false;
};

/// The GLSL of a formula in which each step has its own type, as in PyTorch: f32 if an operand is a float, and else
/// an integer. An i64 step computes in 32 bits wherever the bounds prove that it fits. Throws InputError.
ModCode mod_code(const Formula& formula, std::span<const ModParameter> parameters);

}  // namespace vktune
