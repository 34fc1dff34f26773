#pragma once

#include "generator/family.hpp"

namespace vktune {

ShapeSpace attention_shapes();

}  // namespace vktune
