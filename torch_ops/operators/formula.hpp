#pragma once

#include <string>

#include "torch_ops/tensors.hpp"

namespace vk_torch {

/// The formula of a row in a table: the name of one of the runtime's operators, or a definition for `bind`.
class Formula {
 public:
  Formula(const char* text) : text_(text), inputs_(is_name() ? vktune::detail::count_inputs(text) : 0) {}

  vktune::Pointwise bind(Arguments operands, const Tensor& output, at::ScalarType type) const {
    if (!is_name()) return vk_torch::bind(text_, operands, output, type);
    const std::string_view names = std::string_view("(a,b,c,d,e,f,g,h").substr(0, 2 * operands.size());
    std::string definition;
    definition.append(names).append(")").append(text_).append(names).append(")");
    vktune::Pointwise operation = vk_torch::bind(definition, operands, output, type);
    // Where the operands are as the operator has them, it runs under its name, and so is tuned on its own.
    if (operation.inputs.size() == inputs_ && std::ranges::none_of(operands.slice(0, inputs_), is_number))
      operation.formula = text_;
    return operation;
  }

  const std::string& text() const { return text_; }

 private:
  bool is_name() const { return !text_.starts_with('('); }

  std::string text_;
  std::size_t inputs_;
};

}  // namespace vk_torch
