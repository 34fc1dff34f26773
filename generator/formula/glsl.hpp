#pragma once

// How steps are spelt in GLSL. Both may name the type `Real`.

#include <string>
#include <vector>

#include "generator/formula/primitives.hpp"
#include "vktune/tensor.hpp"

namespace vktune {

std::string glsl_literal(DType type, Scalar value);
std::string glsl_call(const Primitive& primitive, std::vector<std::string> operands);

}  // namespace vktune
