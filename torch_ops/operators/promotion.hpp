#pragma once

// PyTorch casts a pointwise operator's operands to one dtype, while the runtime computes in the widest that it is
// given. These make the two agree.

#include "torch_ops/structured.hpp"

namespace vk_torch {

/// The formula of a row in a table: the name of one of the runtime's operators, or a definition for `bind`.
class Formula {
 public:
  Formula(const char* text) : text_(text), inputs_(is_name() ? vktune::detail::count_inputs(text) : 0) {}

  vktune::Pointwise bind(Arguments operands, const Tensor& output, at::ScalarType type) const {
    if (!is_name()) return vk_torch::bind(text_, operands, output, type);
    // Where the operands are as the operator has them, it runs under its name, and so is tuned on its own.
    const auto* const first_number = std::ranges::find_if(operands, is_number);
    if (std::cmp_equal(first_number - operands.begin(), inputs_) &&
        std::all_of(first_number, operands.end(), is_number))
      return bind_formula(text_, operands, output, type);
    const std::string_view names = std::string_view("(a,b,c,d,e,f,g,h").substr(0, 2 * operands.size());
    std::string definition;
    definition.append(names).append(")").append(text_).append(names).append(")");
    return vk_torch::bind(definition, operands, output, type);
  }

  const std::string& text() const { return text_; }

 private:
  bool is_name() const { return !text_.starts_with('('); }

  std::string text_;
  std::size_t inputs_;
};

/// How an operator that is not structured finds its dtypes.
enum class Rule : std::uint8_t {
  promoted,
  first,      // the dtype of `self`
  floating,   // that, or for integers the default one
  predicate,  // a boolean result
  masked,     // as `first`; the second argument is boolean, and the third a value to store
  selected,   // promoted, but for the first argument, which is boolean
};

/// Checks the arguments and shapes the output. Returns the dtype that PyTorch computes in.
at::ScalarType shape_by(Rule rule, Arguments arguments, OutputSet& outputs);

/// Which operands are rounded where PyTorch computes in a half.
enum class Rounded : std::uint8_t {
  all,       // the result jumps as they vary
  integers,  // and f64; an f32 keeps its precision
  none,      // in a product or a quotient, where a count may be beyond the half although the result is not
};

/// The operands are the tensors and numbers among the arguments, and `type` is what PyTorch computes in.
void launch(const Formula& formula, Arguments arguments, const Tensor& output, at::ScalarType type, Rounded rounded);

}  // namespace vk_torch
