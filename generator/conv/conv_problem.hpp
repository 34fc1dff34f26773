#pragma once

#include "generator/conv/conv_shape.hpp"
#include "generator/family.hpp"

namespace vktune {

/// Checks the shape; throws InputError.
ProblemPtr conv_problem(ConvShape shape);

Family conv_family();

}  // namespace vktune
