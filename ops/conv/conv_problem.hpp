#pragma once

#include "generator/family.hpp"
#include "ops/conv/conv_shape.hpp"

namespace vktune {

/// Checks the shape; throws InputError.
ProblemPtr conv_problem(ConvShape shape);

Family conv_family();

}  // namespace vktune
