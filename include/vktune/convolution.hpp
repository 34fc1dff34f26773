#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "vktune/gemm.hpp"
#include "vktune/precision.hpp"
#include "vktune/tensor.hpp"

namespace vktune {

/// Each list has a value for each spatial dimension, one for all of them, or none for the default.
struct ConvolutionGeometry {
  std::vector<std::int64_t> stride{};    ///< 1
  std::vector<std::int64_t> padding{};   ///< 0, on both sides
  std::vector<std::int64_t> dilation{};  ///< 1
  std::int64_t groups = 1;
  bool transposed = false;  ///< the output's shape then says how much output padding there is
};

/// `output = activation(input * weight + bias)` in one to three dimensions, with PyTorch's shapes: images are
/// [N, C, ...] and weights [out, in / groups, ...], or if transposed [in, out / groups, ...]. Channels-last is a choice
/// of strides. All tensors are f32, all f16, or all bf16.
struct Convolution {
  Tensor input{};
  Tensor weight{};
  std::optional<Tensor> bias{};
  Tensor output{};
  ConvolutionGeometry geometry{};
  Activation activation = Activation::none;

  /// For f32. Below `highest`, a result's error may also follow the size of inputs near its window.
  Precision precision = Precision::highest;
};

/// Writes the gradients that are given.
struct ConvolutionBackward {
  std::optional<Tensor> input{};   ///< needed for grad_weight
  std::optional<Tensor> weight{};  ///< needed for grad_input
  Tensor grad_output{};
  std::optional<Tensor> grad_input{};
  std::optional<Tensor> grad_weight{};
  std::optional<Tensor> grad_bias{};
  ConvolutionGeometry geometry{};
  Precision precision = Precision::highest;
};

}  // namespace vktune
