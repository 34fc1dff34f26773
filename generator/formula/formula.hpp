#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generator/formula/formula_steps.hpp"

namespace vktune {

struct Call;

struct ScalarParameter {
  std::string name;
  std::optional<Scalar> fallback{};
};

/// What a kernel computes for one element. Immutable, and cheap to copy.
class Formula {
 public:
  /// An operator's name, such as "add", or a definition: "(a, b; alpha = 1) t = alpha * b; a + t, a - t".
  /// Throws InputError.
  explicit Formula(std::string_view text);

  /// From steps that a pass has put together. Only those that the outputs need are kept.
  Formula(const FormulaSteps& steps, std::size_t inputs, const std::vector<StepId>& outputs);

  /// It parses to the same steps. Problems' keys hash it, so its spelling must not change between releases.
  const std::string& text() const { return program_->text; }

  /// The operator's. Empty for a definition.
  const std::string& name() const { return program_->name; }

  std::size_t inputs() const { return program_->inputs; }
  std::size_t outputs() const { return program_->outputs.size(); }
  const std::vector<ScalarParameter>& scalars() const { return program_->scalars; }

  /// With its operators inlined. The inputs come first, then the scalars.
  const FormulaSteps& steps() const { return program_->steps; }
  StepId output_step(std::size_t output) const { return program_->outputs.at(output); }

  /// The values with the defaults of those that are left out. Throws InputError.
  std::vector<Scalar> complete_scalars(std::span<const Scalar> given) const;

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

  /// Tells a call which functions of the maths library `glsl` uses. Its shaders compile math/special/ only if need be.
  void declare_functions(Call& call) const;

  /// On the host, with the C++ library's functions in float64, and each step rounded to `compute`.
  std::vector<Scalar> evaluate(DType compute, std::span<const Scalar> inputs, std::span<const Scalar> scalars) const;

  /// Roughly how many instructions an element takes.
  double flops() const { return steps().cost(); }

 private:
  struct Program {
    std::string text;
    std::string name{};
    std::size_t inputs = 0;
    std::vector<ScalarParameter> scalars{};
    FormulaSteps steps{};
    std::vector<StepId> outputs{};
  };

  std::shared_ptr<const Program> program_;
};

/// In the table's order.
std::vector<std::string> operator_names();

}  // namespace vktune
