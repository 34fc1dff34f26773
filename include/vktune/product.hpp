#pragma once

#include "vktune/tensor.hpp"

namespace vktune {

/// `output = left * right` for [batch, m, k] and [batch, k, n], with any strides. It is for the dtypes that `Gemm`
/// lacks. They may differ, among floats or among integers: sums take the widest, and at least 32 bits. Integers wrap.
struct Product {
  Tensor left{};
  Tensor right{};
  Tensor output{};
};

}  // namespace vktune
