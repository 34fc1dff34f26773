#pragma once

#include <span>

#include "generator/specialiser/module.hpp"

namespace vktune::specialiser {

// These give the bits of a result, of which the caller keeps its type's width. They give nothing for an operation
// that they do not know, or whose result Vulkan leaves undefined.

std::optional<std::uint64_t> compute(SpvOp opcode, std::span<const Integer> arguments);

/// For a function of GLSL.std.450.
std::optional<std::uint64_t> compute_standard(std::uint32_t function, std::span<const Integer> arguments);

}  // namespace vktune::specialiser
