#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vktune/tensor.hpp"

namespace vktune {

struct FormulaSteps;

struct ScalarParameter {
  std::string name;
  std::optional<Scalar> fallback{};
};

/// What a pointwise kernel computes for one element. Immutable, and cheap to copy.
class Formula {
 public:
  /// An operator's name, such as "add", or a definition: "(a, b; alpha = 1) t = alpha * b; a + t, a - t".
  /// Throws InputError.
  explicit Formula(std::string_view text);

  /// The operator's. Empty for a definition.
  const std::string& name() const;

  std::size_t inputs() const;
  std::size_t outputs() const;
  const std::vector<ScalarParameter>& scalars() const;
  std::shared_ptr<const FormulaSteps> steps() const;

  /// What it computes in, for operands and scalars like these: f32, f64, i32, i64, or boolean, which is i32 with
  /// logical negation. Throws InputError if it is not defined there, as bitwise_and is not for floats.
  DType compute_type(std::span<const DType> inputs, std::span<const Scalar> scalars,
                     std::span<const DType> outputs) const;

  /// The dtype that PyTorch gives an output when all inputs have `input`.
  DType result_type(std::size_t output, DType input) const;

  /// The input that an output merely repeats, if there is one.
  std::optional<std::size_t> copied_input(std::size_t output) const;

  /// One line of statements that read x0, x1... and s0, s1..., and declare y0, y1..., all of the type `Real`.
  /// It calls the functions of math/all.glsl, and holds none of the user's words.
  std::string glsl(DType compute) const;

  /// Whether `glsl` calls into math/special/, which a shader compiles only with USES_SPECIAL_FUNCTIONS.
  bool uses_special_functions() const;

  /// On the host, with the C++ library's functions in float64, and each step rounded to `compute`.
  std::vector<Scalar> evaluate(DType compute, std::span<const Scalar> inputs, std::span<const Scalar> scalars) const;

  /// Roughly how many instructions an element takes.
  double flops() const;

 private:
  struct Program;
  std::shared_ptr<const Program> program_;
};

/// In the table's order.
std::vector<std::string> operator_names();

}  // namespace vktune
