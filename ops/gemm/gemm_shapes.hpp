#pragma once

#include "generator/family.hpp"

namespace vktune {

ShapeSpace gemm_shapes();

}  // namespace vktune
