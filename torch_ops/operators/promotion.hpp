#pragma once

// PyTorch casts a pointwise operator's operands to one dtype, while the runtime computes in the widest that it is
// given. These make the two agree.

#include "torch_ops/operators/formula.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {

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
