#pragma once

#include <array>
#include <cstdint>

#include "generator/family.hpp"
#include "ops/conv/conv_shape.hpp"
#include "vktune/gemm.hpp"

namespace vktune {

/// The operands, in their order; templates/conv/geometry.glsl explains the names.
enum ConvSlot : std::uint8_t { kSource, kWeights, kTarget, kConvBias, kConvSlots };

/// All that decides a convolution's plan. Its tensors are dense, in the shape's layout.
struct ConvLayout {
  ConvShape shape;
  std::array<std::uint64_t, kConvBias> addresses{};  // only their alignment matters
  bool has_bias = false;
  Activation activation = Activation::none;
};

/// The shape must have been checked.
Call conv_call(const ConvLayout& layout, ProblemPtr problem);

/// Checks the shape; throws InputError.
ProblemPtr conv_problem(ConvShape shape);

Family conv_family();

}  // namespace vktune
