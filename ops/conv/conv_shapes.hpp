#pragma once

#include "generator/family.hpp"

namespace vktune {

ShapeSpace conv_shapes();

}  // namespace vktune
