#pragma once

#include "vktune/tensor.hpp"

namespace vktune {

/// `output = left * right` for [batch, m, k] and [batch, k, n], with any strides, in any one dtype. It is not tuned,
/// and is for the dtypes that `Gemm` lacks. Integers wrap.
struct Product {
  Tensor left{};
  Tensor right{};
  Tensor output{};
};

}  // namespace vktune
