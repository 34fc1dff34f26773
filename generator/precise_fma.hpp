// GLSL's `precise` covers fma, but glslang does not give that instruction NoContraction, and a driver is then free to
// rearrange it. glslang does decorate a negation. So each fma is compiled with two, and takes over their decoration.

#pragma once

#include <string_view>

#include "generator/spirv_cross.hpp"

namespace vktune {

/// A macro to compile with.
constexpr std::string_view kFmaCall = "fma(a, b, c)";
constexpr std::string_view kMarkedFma = "(-(-fma(a, b, c)))";

/// Removes the negations of kMarkedFma from unoptimised SPIR-V. An fma that is not `precise` is left as if never
/// marked.
Spirv unmark_fmas(const Spirv& marked);

}  // namespace vktune
