#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "generator/strides.hpp"

namespace vktune {

/// Kernels find a fused formula's operands with 32-bit offsets.
constexpr std::int64_t kMostFusedElements = std::int64_t{1} << 30;

/// A formula over the elements of a kernel's own tensor, which is dense. Its outputs lie as that does, and are aligned.
///
/// After a GEMM or a convolution it is an epilogue: its first input is the result, in f32. Before a reduction or a
/// normalisation it is a producer: its first output is the input. Those two are never stored, and are not listed here.
/// On the pointwise family it is the whole kernel, and the own tensor is its first output.
struct Fusion {
  std::string formula{};
  DType compute = DType::f32;
  View own{};
  std::vector<View> inputs{};  // each with the own shape
  std::vector<DType> outputs{};
};

/// The axes that it walks, with the strides of the own tensor and then of each input.
Axes fused_axes(const Fusion& fusion);

/// Which operand of a call is its own tensor. Nothing if it can take no epilogue and no producer.
std::optional<std::size_t> own_operand(const Call& call);

/// The call with an epilogue or a producer. Its own operand becomes empty, and the formula's inputs and outputs follow
/// the others. The problem is left as it is. Throws InputError.
Call with_fusion(Call call, const Fusion& fusion);

}  // namespace vktune
