#pragma once

#include "generator/family.hpp"

namespace vktune {

ShapeSpace reduce_shapes();

}  // namespace vktune
