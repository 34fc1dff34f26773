#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generator/view.hpp"

namespace vktune {

/// The operands of a formula, whatever their sizes. As text, "bf16[0,1] f32[1] f32[] -> f32 -> bf16 bool": the inputs
/// with the axes that each follows, outermost in memory first; what it computes in; and the outputs.
struct OperandList {
  struct Input {
    DType dtype = DType::f32;
    Sizes axes{};

    /// Dense on its axes, and broadcast along the others. Throws InputError if the shape lacks one.
    View view(const Sizes& shape) const;
  };

  std::vector<Input> inputs{};
  DType compute = DType::f32;
  std::vector<DType> outputs{};

  /// Throws InputError.
  static OperandList parse(std::string_view text);
  std::string text() const;

  void add_input(DType dtype, const Sizes& strides);
};

}  // namespace vktune
