#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "vktune/tensor.hpp"

namespace vktune {

/// Computes a formula for every element of the outputs, which have one shape. Inputs are broadcast to it.
/// Outputs may overlap inputs in any way: the result is as if all were read first.
struct Pointwise {
  std::string formula{};  ///< an operator such as "add", or a definition such as "(a, b; s) a * s + b"
  std::vector<Tensor> inputs{};
  std::vector<Tensor> outputs{};
  std::vector<Scalar> scalars{};  ///< in the formula's order; those left out take their defaults
};

namespace detail {

/// How many tensors a formula takes. Throws `InputError`.
std::size_t count_inputs(std::string_view formula);

}  // namespace detail

}  // namespace vktune
