#pragma once

#include "vktune/tensor.hpp"

namespace vktune {

/// `output = left * right` for [batch, m, k] and [batch, k, n], each with any strides and any dtype. It is for the
/// dtypes that `Gemm` lacks. Sums are in the widest of the three, and at least of 32 bits. Integers wrap.
struct Product {
  Tensor left{};
  Tensor right{};
  Tensor output{};
};

}  // namespace vktune
