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

/// The operands are the tensors and numbers among the arguments, and `type` is what PyTorch computes in. A result that
/// `is_stepped` jumps as they vary, so they are rounded to `type`; otherwise a float keeps up to f32's precision.
void launch(const Formula& formula, Arguments arguments, const Tensor& output, at::ScalarType type, bool is_stepped);

}  // namespace vk_torch
