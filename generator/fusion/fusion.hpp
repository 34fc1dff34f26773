#pragma once

#include <cstdint>
#include <vector>

#include "generator/formula/formula.hpp"
#include "generator/strides.hpp"

namespace vktune {

/// Kernels find a fused formula's operands with 32-bit offsets.
constexpr std::int64_t kMostFusedElements = std::int64_t{1} << 30;

/// A formula over the elements of one of a kernel's tensors, the joint, which is dense. The formula's outputs lie as
/// the joint does, and are aligned.
///
/// If the kernel writes the joint, the formula is an epilogue: its first input is the result, in f32. If the kernel
/// reads it, the formula is a producer: its first output is that input. Either way the joint is never stored, and is
/// not listed here. Where the formula is the whole kernel, the joint is its first output.
struct Fusion {
  Formula formula;
  DType compute = DType::f32;
  View joint{};
  std::vector<View> inputs{};  // each with the joint's shape
  std::vector<DType> outputs{};
};

/// The axes that it walks, with the strides of the joint and then of each input.
Axes fused_axes(const Fusion& fusion);

/// The call with an epilogue or a producer. Its joint becomes empty, and the formula's inputs and outputs follow
/// the others. The problem is left as it is. Throws InputError.
Call with_fusion(Call call, const Fusion& fusion);

}  // namespace vktune
